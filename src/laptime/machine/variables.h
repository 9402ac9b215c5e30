// Environment variables: which of them matter, and which are secret.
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

constexpr std::string_view kRedacted = "<redacted>";

Variables own_variables();
std::optional<std::string> value_in(const Variables& variables, const std::string& name);
Variables changed(Variables variables, const VariableChanges& changes);

bool affects_speed(std::string_view name);
/// One of those, unless it only picks among the GPUs, and so may differ between repeats.
bool must_agree_in_repeats(std::string_view name);
/// Whether it may be a program's own switch: a short number or a truth, which can hide nothing.
bool is_switch(std::string_view name, std::string_view value);

/// By whole parts of a variable's or an option's name, so that MAX_TOKENS is not.
bool is_secret_name(std::string_view name);
/// `text` without passwords in URLs, tokens of well-known forms, and the values of secret names.
std::string redact(std::string text);
std::string redact(std::string_view name, const std::string& value);
std::vector<std::string> redact(std::vector<std::string> command);

/// `text` with each of `secrets` redacted.
std::string without(std::string text, const std::vector<std::string>& secrets);

/// What was taken out of `text` to make `redacted`.
std::vector<std::string> hidden_parts(std::string_view text, std::string_view redacted);

/// Those that affect speed, redacted.
Variables speed_variables(const Variables& variables);

}  // namespace laptime
