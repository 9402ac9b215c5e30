// Takes secrets out of what laptime writes or prints. See "Secrets" in docs/experiments.md.
//
// A secret becomes "<redacted>". What only may be one becomes "<redacted:3fa9>", with 16 bits of
// its hash: enough to keep two settings apart, and too few to confirm a guess.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "laptime/base/secrets/scan.h"

namespace laptime {

constexpr std::string_view kRedacted = "<redacted>";

/// Redacts any text that a user typed, such as a script or a URL.
std::string redact(std::string_view text);

/// Redacts the value of a variable, an option or a field.
std::string redact(std::string_view name, std::string_view value);

std::vector<std::string> redact(const std::vector<std::string>& command);

/// Returns the first "<redacted>" mark in `text`, as a view into it; empty if there is none.
std::string_view first_redaction(std::string_view text);

inline bool is_redacted(std::string_view text) {
  return !first_redaction(text).empty();
}

/// Remembers the secrets that a command was given, so as to find them again where no name gives
/// them away.
class Secrets {
 public:
  void add(const std::vector<std::string>& command);
  void add(const std::map<std::string, std::string>& variables);
  void add_text(std::string_view text);

  /// Redacts a program's output, a server's reply or a message. It also takes out what the text
  /// itself calls a secret.
  [[nodiscard]] std::string remove_from(std::string_view output) const;

  /// These redact as the free functions above do, and also take out the remembered secrets.
  [[nodiscard]] std::string redact(std::string_view name, std::string_view value) const;
  [[nodiscard]] std::vector<std::string> redact(const std::vector<std::string>& command) const;
  [[nodiscard]] std::map<std::string, std::string> redact_values(
      std::map<std::string, std::string> variables) const;

 private:
  void learn(const SecretParts& parts);
  void learn_spelling(std::string_view text, bool is_certain);
  void find_known(std::string_view text, TextKind kind, SecretParts& found) const;

  std::map<std::string, bool, std::less<>> known_;  // whether each is certain
};

}  // namespace laptime
