// Reads the values that a plan's keys can have. Each function throws an Error that names the line.
#pragma once

#include "laptime/base/error.h"
#include "laptime/base/io/yaml.h"
#include "laptime/measure/sweep/plan.h"

namespace laptime {

/// Returns a scalar as it was typed, so that 010 and 1e-3 reach the command unchanged.
std::string scalar_text(const YAML::Node& node);

/// The same, but null gives nothing.
std::optional<std::string> optional_text(const YAML::Node& node);

/// Returns the items of a list, or else the node itself.
std::vector<YAML::Node> one_or_many(const YAML::Node& node);

/// Calls `parse` with the node's text, and adds the line to any error.
auto parse_scalar(const YAML::Node& node, auto&& parse) {
  const std::string text = scalar_text(node);
  try {
    return parse(text);
  } catch (const Error& error) {
    throw_at_line(node, error.what());
  }
}

bool boolean_in(const YAML::Node& node);
int count_in(const YAML::Node& node, int min);

/// A command is a list of words, or a line that is split as a shell would split it.
std::vector<std::string> command_in(const YAML::Node& node);

ServerSpec server_in(const YAML::Node& map);
AxisValues axis_values_in(const YAML::Node& node);

/// Whether the node lists both a true and a false, and nothing else but null. A `no` that is alone,
/// in quotes or among other words, as in `[no, bf16]`, may well be an option's value.
bool lists_both_booleans(const YAML::Node& node);

/// Whether the node is a scalar without quotes.
bool is_plain_scalar(const YAML::Node& node);

}  // namespace laptime
