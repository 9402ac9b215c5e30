// Environment variables, and which of them bear on speed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace laptime {

/// A variable that is unset differs from one that is empty, and both differ from one that is "0".
using Variables = std::map<std::string, std::string>;
/// A change without a value unsets its variable.
using VariableChanges = std::map<std::string, std::optional<std::string>>;

/// Returns the variables of this process.
Variables current_variables();
std::optional<std::string> value_in(const Variables& variables, const std::string& name);
Variables changed(Variables variables, const VariableChanges& changes);
/// Returns the changes that make `to` of `from`.
VariableChanges changes_between(const Variables& from, const Variables& to);

bool affects_speed(std::string_view name);
/// Returns whether a variable affects speed, and is not one that a scheduler sets for each job, as
/// it does the visible GPUs.
bool must_agree_in_repeats(std::string_view name);
/// Returns whether a variable may be a program's own switch. Its value must be a short number or a
/// boolean, which can hide no secret.
bool is_switch(std::string_view name, std::string_view value);

/// Returns the variables that affect speed, with any secret redacted.
Variables speed_variables(const Variables& variables);

}  // namespace laptime
