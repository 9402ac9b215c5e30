#include "laptime/readers/machine/env_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "laptime/base/error.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// An error shows this much of a statement, and a warning this many names, to stay on one line.
constexpr std::size_t kMaxStatementWidth = 60;
constexpr std::size_t kMaxNamesShown = 4;

/// Reads the part of a shell's language that sets variables, one statement at a time.
class EnvFileReader {
 public:
  EnvFileReader(std::string_view text, const Variables& inherited)
      : rest_(text), inherited_(inherited) {}

  [[nodiscard]] std::size_t bytes_left() const { return rest_.size(); }

  /// Skips space, comments and separators. Returns whether a statement follows.
  bool skip_to_statement() {
    for (rest_ = trim_front(rest_); !rest_.empty(); rest_ = trim_front(rest_)) {
      if (rest_[0] == '#') {
        skip_line();
      } else if (!consume(rest_, ";") && !consume(rest_, "&&")) {
        return true;
      }
    }
    return false;
  }

  void read_statement() {
    const std::string_view line = trim(rest_.substr(0, rest_.find('\n')));
    if (line.starts_with("set -") || line.starts_with("set +") || line.starts_with("echo ")) {
      while (skip_to_word()) next_word();
      return;
    }
    if (consume(rest_, "unset ")) {
      while (skip_to_word()) changes[next_word().text] = std::nullopt;
      return;
    }
    const bool exported =
        consume(rest_, "export ") || consume(rest_, "export\t") || consume(rest_, "declare -x ");
    while (skip_to_word()) {
      if (read_assignment(exported)) continue;
      if (exported && is_variable_name(next_word().text)) continue;  // "export NAME" sets nothing
      throw Error(
          fmt::format("'{}' is not NAME=value. This file is read and not run; for a script, "
                      "use what `env` prints after it",
                      shorten(printable(redact(line)), kMaxStatementWidth)));
    }
  }

  VariableChanges changes;
  std::vector<std::string> with_commands;  ///< The variables whose values hold "$(...)".

 private:
  void skip_line() { rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size())); }

  /// Skips space, and any comment. Returns whether the statement has another word.
  bool skip_to_word() {
    while (consume(rest_, " ") || consume(rest_, "\t") || consume(rest_, "\\\n")) {
    }
    if (rest_.starts_with('#')) skip_line();
    return !rest_.empty() && rest_[0] != '\n' && rest_[0] != ';' && !rest_.starts_with("&&");
  }

  [[nodiscard]] std::optional<std::string> lookup(const std::string& name) const {
    if (changes.contains(name)) return changes.at(name);
    return value_in(inherited_, name);
  }

  ShellWord next_word() {
    return take_shell_word(rest_, [this](const std::string& name) { return lookup(name); });
  }

  /// Returns NAME if the text goes on with "NAME=" or "NAME+=", and otherwise an empty string.
  [[nodiscard]] std::string_view assigned_name() const {
    const std::size_t equals = rest_.find_first_of("=\n");
    if (equals == std::string_view::npos || rest_[equals] != '=') return {};
    std::string_view name = trim_back(rest_.substr(0, equals));
    if (name.ends_with('+')) name.remove_suffix(1);
    if (!is_variable_name(name)) return {};
    return name;
  }

  /// Tells whether a value is JSON, or has a lone apostrophe. A shell's rules would spoil either.
  static bool is_literal(std::string_view value) {
    if (value.starts_with('{') || value.starts_with('[')) return true;
    const bool is_quoted = value.starts_with('\'') || value.starts_with('"');
    return !is_quoted && std::ranges::count(value, '\'') == 1;
  }

  /// Returns false, and reads nothing, if the next word is no assignment.
  bool read_assignment(bool exported) {
    const std::string name(assigned_name());
    if (name.empty()) return false;
    rest_.remove_prefix(name.size());
    const bool has_spaces = is_space(rest_[0]);  // as in a .env file's "NAME = value"
    rest_ = trim_front(rest_);
    std::string old_value;
    if (consume(rest_, "+")) old_value = lookup(name).value_or("");
    consume(rest_, "=");
    if (has_spaces) skip_to_word();

    const std::string_view start = rest_;
    const std::string_view line = trim(start.substr(0, start.find('\n')));
    if (!exported && is_literal(line)) {
      changes[name] = line;
      skip_line();
      return true;
    }
    ShellWord word = next_word();
    if (word.substitutes) with_commands.push_back(name);
    // `env` prints values without quotes, so they run to the end of the line.
    if (skip_to_word() && !exported && assigned_name().empty()) {
      const std::size_t read = start.size() - rest_.size();
      const std::size_t unread = std::min({rest_.find(" #"), rest_.find('\n'), rest_.size()});
      word.text = trim(start.substr(0, read + unread));
      skip_line();
    }
    changes[name] = old_value + word.text;
    return true;
  }

  std::string_view rest_;
  const Variables& inherited_;
};

/// Tells whether the text is all that `env` printed, by the variables that a shell sets itself.
bool is_env_output(const std::string& text) {
  return contains_any("\n" + text, {"\n_=/", "\nSHLVL="});
}

/// What `env` printed has no quoting at all, and a value may go on over several lines.
VariableChanges read_env_output(const std::string& text) {
  Variables variables;
  std::string last_name;     // of the variable that a line without a name continues
  bool in_function = false;  // Bash exports its functions as variables
  for (const std::string_view line : split(trim_back(text), '\n')) {
    const std::string name(line.substr(0, line.find('=')));
    if (in_function || line.starts_with("BASH_FUNC_")) {
      in_function = line != "}";
      last_name.clear();
    } else if (name.size() < line.size() && is_variable_name(name)) {
      variables[name] = line.substr(name.size() + 1);
      last_name = name;
    } else if (!last_name.empty()) {
      variables[last_name].append("\n").append(line);
    }
  }
  for (const char* name : {"_", "SHLVL", "PWD", "OLDPWD"}) variables.erase(name);
  return {variables.begin(), variables.end()};
}

}  // namespace

VariableChanges read_env_file(const std::string& path, const Variables& inherited,
                              Warnings& warnings) {
  const std::string text = with_error_prefix(path, [&] { return read_text_file(path); });
  if (is_env_output(text)) return read_env_output(text);
  EnvFileReader reader(text, inherited);
  while (reader.skip_to_statement()) {
    const std::string_view before(text.data(), text.size() - reader.bytes_left());
    try {
      reader.read_statement();
    } catch (const Error& error) {
      throw Error(
          fmt::format("{}: line {}: {}", path, 1 + std::ranges::count(before, '\n'), error.what()));
    }
  }
  if (!reader.with_commands.empty()) {
    warnings.push_back(
        {"not-run", fmt::format("{}: the command in {} is passed on as text, and not run", path,
                                list_in_words(reader.with_commands, kMaxNamesShown))});
  }
  return std::move(reader.changes);
}

}  // namespace laptime
