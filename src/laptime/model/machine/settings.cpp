#include "laptime/model/machine/settings.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/error.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

using Flags = std::vector<std::pair<std::string, std::string>>;

bool holds_flags(std::string_view variable) {
  return variable == "XLA_FLAGS" || variable == "TF_XLA_FLAGS" || variable == "LIBTPU_INIT_ARGS";
}

/// Quotes count only here, right after the sign. One that is not closed runs to the end.
std::string take_flag_value(std::string_view& text) {
  std::string value;
  const char quote = consume(text, "'") ? '\'' : '"';
  const bool quoted = quote == '\'' || consume(text, "\"");
  for (; !text.empty() && (quoted ? text[0] != quote : !is_space(text[0])); text.remove_prefix(1)) {
    if (quoted && quote == '"' && text.size() > 1 && text[0] == '\\') text.remove_prefix(1);
    value += text[0];
  }
  if (quoted && !text.empty()) text.remove_prefix(1);
  return value;
}

/// Nothing if it names a file that is not here.
std::optional<Flags> split_flags(const std::string& variable, const std::string& value,
                                 Warnings& warnings) {
  const bool names_file = !trim(value).empty() && !trim(value).starts_with('-');
  const std::string stored = names_file ? read_if_there(value) : "";
  if (names_file && stored.empty()) return std::nullopt;
  std::string_view text = names_file ? stored : value;
  Flags flags;
  while ((text = trim_front(text)).starts_with('-')) {
    const std::string name(text.substr(0, text.find_first_of("= \t\r\n")));
    text.remove_prefix(name.size());
    flags.emplace_back(name, consume(text, "=") ? take_flag_value(text) : "true");
  }
  if (!text.empty()) {
    add_new(warnings,
            {{"flags-ignored",
              fmt::format("XLA ignores {} from '{}' on, since that is no flag; write --name=value",
                          variable, shorten(printable(redact(text)), 50))}});
  }
  return flags;
}

std::string flag_text(const std::string& name, const std::string& value) {
  if (value.find_first_of(" \t\r\n'\"") == std::string::npos) return name + "=" + value;
  std::string text = name + "=\"";
  for (const char c : value) text.append(c == '"' || c == '\\' ? "\\" : "") += c;
  return text + "\"";
}

}  // namespace

SettingName parse_setting_name(std::string_view text) {
  std::string_view name = text;
  const bool is_flag = consume(name, "--") || name.starts_with("xla_");
  if (!is_variable_name(name)) {
    throw Error(fmt::format("'{}' is the name of no variable or XLA flag", text));
  }
  if (!is_flag) return {std::string(name)};
  const bool of_tpu = name.starts_with("xla_tpu_");
  return {of_tpu ? "LIBTPU_INIT_ARGS" : "XLA_FLAGS", "--" + std::string(name)};
}

Settings settings_of(const Variables& variables, Warnings& warnings) {
  Settings settings;
  for (const auto& [name, value] : variables) {
    const auto flags = holds_flags(name) ? split_flags(name, value, warnings) : std::nullopt;
    if (!flags) settings[{name}] = value;
    for (const auto& [flag, setting] : flags.value_or(Flags{})) settings[{name, flag}] = setting;
  }
  return settings;
}

void change_setting(Variables& variables, const SettingName& name,
                    const std::optional<std::string>& value) {
  if (name.flag.empty()) {
    variables = changed(std::move(variables), {{name.variable, value}});
    return;
  }
  Warnings reported;  // by `settings_of`
  const std::string old = value_in(variables, name.variable).value_or("");
  const std::optional<Flags> flags = split_flags(name.variable, old, reported);
  if (!flags) {
    throw Error(
        fmt::format("{} is '{}', which is neither flags nor a file of them", name.variable, old));
  }
  std::vector<std::string> words;
  for (const auto& [flag, setting] : *flags) {
    if (flag != name.flag) words.push_back(flag_text(flag, setting));
  }
  if (value) words.push_back(flag_text(name.flag, *value));
  variables.erase(name.variable);
  if (!words.empty()) variables[name.variable] = join(words, " ");
}

std::string setting_text(const SettingName& name, const std::optional<std::string>& value) {
  return value ? name.text() + "=" + redact(name.text(), *value) : "unset " + name.text();
}

std::vector<SettingDifference> differences(const Settings& a, const Settings& b) {
  std::map<SettingName, SettingDifference> all;
  for (const auto& [name, value] : a) all[name] = {name, value};
  for (const auto& [name, value] : b) {
    all.try_emplace(name, SettingDifference{name}).first->second.b = value;
  }
  std::vector<SettingDifference> found;
  for (const auto& entry : all) {
    if (entry.second.a != entry.second.b) found.push_back(entry.second);
  }
  return found;
}

}  // namespace laptime
