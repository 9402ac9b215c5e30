// Words as a POSIX shell reads and writes them. Nothing here runs a shell.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace laptime {

/// Returns `text` as one word that a shell takes literally.
std::string shell_quote(std::string_view text);
/// Returns a command line that a shell would split into exactly `words`.
std::string shell_join(const std::vector<std::string>& words);

/// Returns whether a shell accepts `name` as the name of a variable.
bool is_variable_name(std::string_view name);

/// Gives a variable's value, if it is set.
using VariableLookup = std::function<std::optional<std::string>(const std::string& name)>;

struct ShellWord {
  std::string text;
  bool quoted = false;       ///< Some part of the word was quoted or escaped.
  bool substitutes = false;  ///< The word holds `$(...)` or backquotes, which are kept as text.
};

/// Takes one word off the front of `text`. With a `lookup`, variables and `~/` are expanded, and
/// `;` or `&&` ends the word. Throws if a quote is not closed.
ShellWord take_shell_word(std::string_view& text, const VariableLookup& lookup);

/// Splits a command into words. Throws for a pipe, a redirection or a list, which need a shell.
std::vector<std::string> split_command(std::string_view text);

}  // namespace laptime
