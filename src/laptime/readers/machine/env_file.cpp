#include "laptime/readers/machine/env_file.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

class EnvFileReader {
 public:
  EnvFileReader(std::string_view text, const Variables& inherited)
      : rest_(text), inherited_(inherited) {}

  [[nodiscard]] std::size_t left() const { return rest_.size(); }

  /// Gives whether there was one.
  bool next_statement() {
    while (!(rest_ = trim_front(rest_)).empty()) {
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
      while (more_on_line()) next_word();
      return;
    }
    if (consume(rest_, "unset ")) {
      while (more_on_line()) changes[next_word().text] = std::nullopt;
      return;
    }
    const bool exported =
        consume(rest_, "export ") || consume(rest_, "export\t") || consume(rest_, "declare -x ");
    while (more_on_line()) {
      if (read_assignment(exported)) continue;
      if (exported && is_variable_name(next_word().text)) continue;
      throw Error(
          fmt::format("'{}' is not NAME=value. This file is read and not run; for a script, "
                      "use what `env` prints after it",
                      shorten(printable(redact(line)), 60)));
    }
  }

  VariableChanges changes;
  std::vector<std::string> substituted;

 private:
  void skip_line() { rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size())); }

  bool more_on_line() {
    while (consume(rest_, " ") || consume(rest_, "\t") || consume(rest_, "\\\n")) {
    }
    if (rest_.starts_with('#')) skip_line();
    return !rest_.empty() && rest_[0] != '\n' && rest_[0] != ';' && !rest_.starts_with("&&");
  }

  [[nodiscard]] std::optional<std::string> lookup(const std::string& name) const {
    return changes.contains(name) ? changes.at(name) : value_in(inherited_, name);
  }

  ShellWord next_word() {
    return take_shell_word(rest_, [this](const std::string& name) { return lookup(name); });
  }

  [[nodiscard]] std::string_view assigned_name() const {
    const std::size_t equals = rest_.find_first_of("=\n");
    if (equals == std::string_view::npos || rest_[equals] != '=') return {};
    std::string_view name = trim_back(rest_.substr(0, equals));
    if (name.ends_with('+')) name.remove_suffix(1);
    return is_variable_name(name) ? name : "";
  }

  /// JSON, or a word with an apostrophe in it, which a shell would spoil.
  static bool is_literal(std::string_view value) {
    return value.find_first_of("{[") == 0 ||
           (value.find_first_of("'\"") != 0 && std::ranges::count(value, '\'') == 1);
  }

  bool read_assignment(bool exported) {
    const std::string name(assigned_name());
    if (name.empty()) return false;
    rest_.remove_prefix(name.size());
    const bool spaced = is_space(rest_[0]);
    rest_ = trim_front(rest_);
    std::string value = consume(rest_, "+") ? lookup(name).value_or("") : "";
    consume(rest_, "=");
    if (spaced) more_on_line();
    const std::string_view start = rest_;
    if (const std::string_view line = trim(start.substr(0, start.find('\n')));
        !exported && is_literal(line)) {
      changes[name] = line;
      skip_line();
      return true;
    }
    ShellWord word = next_word();
    if (word.substitutes) substituted.push_back(name);
    // `env` prints values without quotes, so they run to the end of the line.
    if (more_on_line() && !exported && assigned_name().empty()) {
      word.text =
          trim(start.substr(0, start.size() - rest_.size() +
                                   std::min({rest_.find(" #"), rest_.find('\n'), rest_.size()})));
      skip_line();
    }
    changes[name] = value + word.text;
    return true;
  }

  std::string_view rest_;
  const Variables& inherited_;
};

/// What `env` printed has no quoting at all, and a value may go on over several lines.
std::optional<VariableChanges> read_dump(const std::string& text) {
  if (!contains("\n" + text, "\n_=/") && !contains("\n" + text, "\nSHLVL=")) return std::nullopt;
  VariableChanges changes;
  std::optional<std::string>* last = nullptr;
  bool in_function = false;
  for (const std::string_view line : split(trim_back(text), '\n')) {
    const std::string name(line.substr(0, line.find('=')));
    in_function = in_function || line.starts_with("BASH_FUNC_");
    if (in_function) {
      in_function = line != "}";
      last = nullptr;
    } else if (name.size() < line.size() && is_variable_name(name)) {
      last = &(changes[name] = line.substr(name.size() + 1));
    } else if (last != nullptr) {
      (*last)->append("\n").append(line);
    }
  }
  for (const char* name : {"_", "SHLVL", "PWD", "OLDPWD"}) changes.erase(name);
  return changes;
}

}  // namespace

VariableChanges read_env_file(const std::string& path, const Variables& inherited,
                              Warnings& warnings) {
  const std::string text = naming_file(path, [&] { return read_typed_text(path); });
  if (std::optional<VariableChanges> dump = read_dump(text)) return std::move(*dump);
  EnvFileReader reader(text, inherited);
  while (reader.next_statement()) {
    const std::string_view before(text.data(), text.size() - reader.left());
    try {
      reader.read_statement();
    } catch (const Error& error) {
      throw Error(
          fmt::format("{}: line {}: {}", path, 1 + std::ranges::count(before, '\n'), error.what()));
    }
  }
  if (!reader.substituted.empty()) {
    warnings.push_back(
        {"not-run", fmt::format("{}: the command in {} is passed on as text, and not run", path,
                                list_in_words(reader.substituted, 4))});
  }
  return std::move(reader.changes);
}

}  // namespace laptime
