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

/// The parts are in no order, and may overlap. Each scan_ function below appends to such a list.
using SecretParts = std::vector<SecretPart>;

/// Whether a person typed the text, or a program printed it.
enum class TextKind : std::uint8_t { kTyped, kOutput };

/// Finds secrets in headers, URLs, JSON, assignments and keys, wherever in `text` they stand.
void scan_text(std::string_view text, TextKind kind, SecretParts& found);

/// Finds secrets in the credentials, paths and queries of the URLs in `text`.
void scan_urls(std::string_view text, TextKind kind, SecretParts& found);

/// Finds secrets in any number of whole lines that a program printed.
void scan_output(std::string_view output, SecretParts& found);

/// Returns whether `output` ends inside a private key, whose further lines are still to come.
bool ends_inside_key(std::string_view output);

/// Adds `value` if its `name` marks it as a secret, and returns whether it did.
bool scan_named_value(std::string_view name, std::string_view value, TextKind kind,
                      SecretParts& found);

/// Finds secrets in a command's options and their values, and in the scripts among them.
void scan_command(std::span<const std::string_view> words, SecretParts& found);

/// Finds secrets in the value of a variable or an option, which may itself be a script or a list of
/// options.
void scan_setting(std::string_view name, std::string_view value, SecretParts& found);

/// Finds the secret in "Name: value" or "Name=value". Of a credential, only the scheme stays.
void scan_header(std::string_view header, SecretParts& found);

}  // namespace laptime
