// The settings that environment variables hold. A variable is one setting, except that each XLA
// flag in a variable such as XLA_FLAGS is a setting of its own.
#pragma once

#include <tuple>

#include "laptime/base/warning.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

struct SettingName {
  std::string variable;
  std::string flag;  ///< With its dashes; empty for the variable as a whole.

  /// Returns the name as a user types it: "NCCL_ALGO" or "--xla_gpu_autotune_level".
  [[nodiscard]] const std::string& text() const { return flag.empty() ? variable : flag; }
  bool operator<(const SettingName& other) const {
    return std::tie(variable, flag) < std::tie(other.variable, other.flag);
  }
  bool operator==(const SettingName&) const = default;
};

/// Reads "--xla_a", "xla_a" or "NAME". Throws for anything else.
SettingName parse_setting_name(std::string_view text);

using Settings = std::map<SettingName, std::string>;

/// Splits `variables` into settings. It reads flags as XLA does, and warns of any that XLA would
/// pass over silently.
Settings settings_of(const Variables& variables, Warnings& warnings);

/// Sets a setting to `value`, or removes it if there is no value. Other flags keep their order.
void change_setting(Variables& variables, const SettingName& name,
                    const std::optional<std::string>& value);

/// Returns "NAME=value", "--flag=value" or "unset NAME", with any secret redacted.
std::string setting_text(const SettingName& name, const std::optional<std::string>& value);

struct SettingDifference {
  SettingName name;
  std::optional<std::string> a;
  std::optional<std::string> b;
};
std::vector<SettingDifference> differences(const Settings& a, const Settings& b);

}  // namespace laptime
