// Reads whole files into memory, above all the text that people type or save.
#pragma once

#include <string>

#include "laptime/base/error.h"
#include "laptime/base/io/source.h"

namespace laptime {

/// Returns whether `head` begins with UTF-16's byte-order mark. PowerShell's `>` and Excel's
/// "Unicode text" write that encoding.
bool is_utf16(std::string_view head);
/// Converts UTF-16 to UTF-8, and drops the byte-order mark.
std::string from_utf16(std::string bytes);

/// Reads text that a person may have edited. Each line ends with "\n", and no-break spaces become
/// plain ones. Throws if it is not text.
std::string read_text_file(Source& source);
std::string read_text_file(const std::string& path);

/// Reads a data set, which may be compressed, and leaves its text as it is.
std::string read_dataset_file(const std::string& path);
/// Reads a file's bytes as they are.
std::string read_whole_file(const std::string& path);

/// Reads a file that may be absent or unreadable, as one under /proc may be; its text is then
/// empty.
std::string read_file_or_empty(const std::string& path);

/// Calls `action`, and puts `name` before the message of any Error.
auto with_error_prefix(const std::string& name, auto&& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(name + ": " + error.what());
  }
}

}  // namespace laptime
