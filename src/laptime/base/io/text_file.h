// Small files that people type or save.
#pragma once

#include <string>

#include "laptime/base/error.h"
#include "laptime/base/io/source.h"

namespace laptime {

/// By its byte-order mark. PowerShell's `>` and Excel's "Unicode text" write it.
bool is_utf16(std::string_view head);
/// In UTF-8, without the mark.
std::string from_utf16(std::string bytes);

/// All of it, with "\n" ending each line and plain spaces for hard ones. Throws if it is not text.
std::string read_typed_text(Source& source);
std::string read_typed_text(const std::string& path);

/// A data set, whose text stays as it is. It may be compressed.
std::string read_long_text(const std::string& path);
/// Any bytes.
std::string read_whole_file(const std::string& path);

/// Nothing if it cannot be read, as a file under /proc may not be.
std::string read_if_there(const std::string& path);

/// Calls `action`, and puts `name` before the message of any Error.
auto naming_file(const std::string& name, auto&& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(name + ": " + error.what());
  }
}

}  // namespace laptime
