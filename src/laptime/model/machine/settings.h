// Settings: each variable, but each flag by itself of those that hold XLA's flags.
#pragma once

#include "laptime/base/warning.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

struct SettingName {
  std::string variable;
  std::string flag;  ///< With its dashes; empty for the variable as a whole.

  /// "NCCL_ALGO" or "--xla_gpu_autotune_level"
  [[nodiscard]] const std::string& text() const { return flag.empty() ? variable : flag; }
  bool operator<(const SettingName& other) const {
    return std::tie(variable, flag) < std::tie(other.variable, other.flag);
  }
  bool operator==(const SettingName&) const = default;
};

/// "--xla_a", "xla_a" and "NAME". Throws for anything else.
SettingName parse_setting_name(std::string_view text);

using Settings = std::map<SettingName, std::string>;

/// Flags are read as XLA reads them. What it would pass over silently gets a warning.
Settings settings_of(const Variables& variables, Warnings& warnings);

/// Without a value, it takes the setting out. Other flags keep their order.
void change_setting(Variables& variables, const SettingName& name,
                    const std::optional<std::string>& value);

/// "NAME=value", "--flag=value" or "unset NAME", redacted.
std::string setting_text(const SettingName& name, const std::optional<std::string>& value);

struct SettingDifference {
  SettingName name;
  std::optional<std::string> a;
  std::optional<std::string> b;
};
std::vector<SettingDifference> differences(const Settings& a, const Settings& b);

}  // namespace laptime
