// Environment variables: which of them matter.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace laptime {

/// Unset, empty and "0" are three things.
using Variables = std::map<std::string, std::string>;
/// Without a value, it unsets.
using VariableChanges = std::map<std::string, std::optional<std::string>>;

Variables own_variables();
std::optional<std::string> value_in(const Variables& variables, const std::string& name);
Variables changed(Variables variables, const VariableChanges& changes);

bool affects_speed(std::string_view name);
/// One of those, unless a scheduler sets it for each job, as it does the visible GPUs.
bool must_agree_in_repeats(std::string_view name);
/// Whether it may be a program's own switch: a short number or a truth, which can hide nothing.
bool is_switch(std::string_view name, std::string_view value);

/// Those that affect speed, redacted.
Variables speed_variables(const Variables& variables);

}  // namespace laptime
