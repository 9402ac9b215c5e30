// Finds the parts of a command, or of a program's output, that are not to be written down.
//
// A value stays only if its name says nothing of a secret, and its form is one that is known to be
// harmless. Output is mostly the program's own hashes and ids, so there a form alone hides nothing.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "laptime/base/secrets/names.h"

namespace laptime {

struct SecretPart {
  std::string_view text;  ///< A view into what was scanned.
  bool is_certain = false;
};

/// In no order, and perhaps overlapping.
using SecretParts = std::vector<SecretPart>;

enum class TextKind : std::uint8_t { kTyped, kOutput };

/// Headers, URLs, JSON, assignments and keys, wherever in `text` they stand.
void scan_text(std::string_view text, TextKind kind, SecretParts& found);

/// Any number of whole lines that a program printed.
void scan_output(std::string_view output, SecretParts& found);

/// Whether a private key has begun in it, whose further lines are still to come.
bool ends_inside_key(std::string_view output);

/// Adds `value` if its `name` calls for that, and gives whether it did.
bool scan_named_value(std::string_view name, std::string_view value, TextKind kind,
                      SecretParts& found);

/// A command's options and their values, and the scripts among them.
void scan_command(std::span<const std::string_view> words, SecretParts& found);

/// The value of a variable or of an option, which may itself be a script or a list of options.
void scan_setting(std::string_view name, std::string_view value, SecretParts& found);

/// "Name: value" or "Name=value". Only the scheme of a credential stays.
void scan_header(std::string_view header, SecretParts& found);

}  // namespace laptime
