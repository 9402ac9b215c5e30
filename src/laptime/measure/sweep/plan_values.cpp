#include "laptime/measure/sweep/plan_values.h"

#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <set>

#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/sweep/expression.h"

namespace laptime {
namespace {

/// Whether a line that is not continued is followed by one that begins with neither an option nor
/// a placeholder. Text with quotes is not judged, because the line break may be inside them.
bool looks_like_several_commands(const std::string& text) {
  return !contains_any(text, {"'", "\""}) && RE2::PartialMatch(text, R"([^\\\s] *\n\s*[^-{\s])");
}

std::string ready_line_in(const YAML::Node& node) {
  std::string text = scalar_text(node);
  const RE2 pattern(text, RE2::Quiet);
  if (!pattern.ok()) throw_at_line(node, "ready_line: " + pattern.error());
  return text;
}

}  // namespace

std::string scalar_text(const YAML::Node& node) {
  // Without quotes, YAML takes {name} for a mapping.
  if (node.IsMap() && node.size() == 1 && node.begin()->second.IsNull()) {
    return "{" + node.begin()->first.Scalar() + "}";
  }
  if (!node.IsScalar()) throw_at_line(node, "expected one value; put it in quotes if it is text");
  if (contains(node.Scalar(), std::string_view("\0", 1))) {
    throw_at_line(node, "holds a null character");
  }
  return node.Scalar();
}

std::optional<std::string> optional_text(const YAML::Node& node) {
  if (node.IsNull()) return std::nullopt;
  return scalar_text(node);
}

std::vector<YAML::Node> one_or_many(const YAML::Node& node) {
  if (!node.IsSequence()) return {node};
  std::vector<YAML::Node> nodes;
  for (const YAML::Node& item : node) nodes.push_back(item);
  return nodes;
}

bool boolean_in(const YAML::Node& node) {
  bool value = false;
  if (!YAML::convert<bool>::decode(node, value)) throw_at_line(node, "expected true or false");
  return value;
}

int count_in(const YAML::Node& node, int min) {
  return parse_scalar(node, [&](const std::string& text) { return parse_count(text, min); });
}

std::vector<std::string> command_in(const YAML::Node& node) {
  std::vector<std::string> words;
  if (node.IsSequence()) {
    for (const YAML::Node& word : node) words.push_back(scalar_text(word));
  } else {
    words = parse_scalar(node, split_command);
    if (looks_like_several_commands(node.Scalar())) {
      throw_at_line(
          node,
          "is several commands, which need a shell; run a script, or end each line but the last "
          "with \\");
    }
  }
  if (words.empty()) throw_at_line(node, "the command is empty");
  if (contains(words[0], "=") && is_variable_name(words[0].substr(0, words[0].find('=')))) {
    throw_at_line(node,
                  "'" + redact(words[0]) + "' needs a shell, and none is used; put it under env");
  }
  return words;
}

ServerSpec server_in(const YAML::Node& map) {
  ServerSpec server;
  const auto read_member = [&](const std::string& key, const YAML::Node& node) {
    if (key == "command") server.command = command_in(node);
    if (key == "ready") server.ready_url = scalar_text(node);
    if (key == "ready_line") server.ready_line = ready_line_in(node);
    if (key == "timeout") server.timeout = parse_scalar(node, parse_duration);
  };
  for_each_member(map, {"command", "ready", "ready_line", "timeout"}, read_member);
  if (server.command.empty() || server.ready_url.empty() == server.ready_line.empty()) {
    throw_at_line(map,
                  "a server needs a command, and one of ready (a URL) and ready_line (a pattern)");
  }
  return server;
}

AxisValues axis_values_in(const YAML::Node& node) {
  AxisValues values;
  for (const YAML::Node& item : one_or_many(node)) {
    const std::optional<std::string> value = optional_text(item);
    if (std::ranges::count(values, value) > 0) {
      throw_at_line(item, "a value is listed twice; use repeats");
    }
    values.push_back(value);
  }
  if (values.empty()) throw_at_line(node, "the list is empty");
  return values;
}

bool lists_both_booleans(const YAML::Node& node) {
  std::set<bool> booleans;
  for (const YAML::Node& item : one_or_many(node)) {
    if (item.IsNull()) continue;
    if (!is_plain_scalar(item)) return false;
    const std::optional<bool> boolean = parse_boolean(item.Scalar());
    if (!boolean) return false;
    booleans.insert(*boolean);
  }
  return booleans.size() == 2;
}

bool is_plain_scalar(const YAML::Node& node) {
  return node.IsScalar() && node.Tag() == "?";  // YAML's tag for a type that is left to the reader
}

}  // namespace laptime
