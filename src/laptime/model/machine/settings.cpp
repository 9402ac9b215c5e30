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

/// Takes the value after a flag's "=" off `text`, as XLA does. A quote counts only at the start of
/// the value, and one that is not closed runs to the end.
std::string take_flag_value(std::string_view& text) {
  std::string value;
  const auto take_character = [&] {
    value += text[0];
    text.remove_prefix(1);
  };
  if (consume(text, "'")) {
    while (!text.empty() && !consume(text, "'")) take_character();
  } else if (consume(text, "\"")) {
    while (!text.empty() && !consume(text, "\"")) {
      if (text.size() > 1) consume(text, "\\");
      take_character();
    }
  } else {
    while (!text.empty() && !is_space(text[0])) take_character();
  }
  return value;
}

/// Returns the flags in a variable's `value`, or in the file that it names; nothing if that file
/// cannot be read here.
std::optional<Flags> split_flags(const std::string& variable, const std::string& value,
                                 Warnings& warnings) {
  constexpr std::size_t kMaxQuotedWidth = 50;  // enough to find the place
  std::string all = value;
  if (!trim(value).empty() && !trim(value).starts_with('-')) {
    all = read_file_or_empty(value);
    if (all.empty()) return std::nullopt;
  }
  std::string_view text = trim_front(all);
  Flags flags;
  while (text.starts_with('-')) {
    const std::string name(text.substr(0, text.find_first_of("= \t\r\n")));
    text.remove_prefix(name.size());
    std::string setting = "true";
    if (consume(text, "=")) setting = take_flag_value(text);
    flags.emplace_back(name, setting);
    text = trim_front(text);
  }
  if (!text.empty()) {
    const std::string message =
        fmt::format("XLA ignores {} from '{}' on, since that is no flag; write --name=value",
                    variable, shorten(printable(redact(text)), kMaxQuotedWidth));
    add_new_warnings(warnings, {{"flags-ignored", message}});
  }
  return flags;
}

std::string flag_text(const std::string& name, const std::string& value) {
  if (value.find_first_of(" \t\r\n'\"") == std::string::npos) return name + "=" + value;
  std::string text = name + "=\"";
  for (const char c : value) {
    if (c == '"' || c == '\\') text += '\\';
    text += c;
  }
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
    std::optional<Flags> flags;
    if (holds_flags(name)) flags = split_flags(name, value, warnings);
    if (flags) {
      for (const auto& [flag, setting] : *flags) settings[{name, flag}] = setting;
    } else {
      settings[{name}] = value;
    }
  }
  return settings;
}

void change_setting(Variables& variables, const SettingName& name,
                    const std::optional<std::string>& value) {
  if (name.flag.empty()) {
    variables = changed(std::move(variables), {{name.variable, value}});
    return;
  }
  Warnings ignored;  // `settings_of` reports them
  const std::string old = value_in(variables, name.variable).value_or("");
  const std::optional<Flags> flags = split_flags(name.variable, old, ignored);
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
  if (!value) return "unset " + name.text();
  return name.text() + "=" + redact(name.text(), *value);
}

std::vector<SettingDifference> differences(const Settings& a, const Settings& b) {
  std::map<SettingName, SettingDifference> all;
  for (const auto& [name, value] : a) all[name].a = value;
  for (const auto& [name, value] : b) all[name].b = value;
  std::vector<SettingDifference> found;
  for (const auto& [name, values] : all) {
    if (values.a != values.b) found.push_back({name, values.a, values.b});
  }
  return found;
}

}  // namespace laptime
