#include "laptime/measure/sweep/plan.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <set>

#include "laptime/base/io/text_file.h"
#include "laptime/base/io/yaml.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/sweep/expression.h"
#include "laptime/model/machine/settings.h"
#include "laptime/readers/logs/reader.h"
#include "laptime/readers/machine/env_file.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;
using Node = YAML::Node;

/// Scalars stay as they were typed, so that 010 and 1e-3 reach the command unchanged.
std::string scalar_text(const Node& node) {
  // Without quotes, YAML takes {name} for a mapping.
  if (node.IsMap() && node.size() == 1 && node.begin()->second.IsNull()) {
    return "{" + node.begin()->first.Scalar() + "}";
  }
  if (!node.IsScalar()) refuse(node, "expected one value; put it in quotes if it is text");
  if (contains(node.Scalar(), std::string_view("\0", 1))) refuse(node, "holds a null character");
  return node.Scalar();
}

std::optional<std::string> optional_text(const Node& node) {
  return node.IsNull() ? std::nullopt : std::optional(scalar_text(node));
}

std::vector<Node> one_or_many(const Node& node) {
  std::vector<Node> nodes;
  if (!node.IsSequence()) return {node};
  for (const Node& item : node) nodes.push_back(item);
  return nodes;
}

/// Calls `parse` with the node's text, and adds the line to any error.
auto parsed(const Node& node, auto&& parse) {
  const std::string text = scalar_text(node);
  try {
    return parse(text);
  } catch (const Error& error) {
    refuse(node, error.what());
  }
}

std::vector<std::string> command_in(const Node& node) {
  std::vector<std::string> words;
  if (node.IsSequence()) {
    for (const Node& word : node) words.push_back(scalar_text(word));
  } else {
    words = parsed(node, split_command);
    if (node.Scalar().find_first_of("'\"") == std::string::npos &&
        RE2::PartialMatch(node.Scalar(), R"([^\\\s] *\n\s*[^-{\s])")) {
      refuse(node,
             "is several commands, which need a shell; run a script, or end each line but the last "
             "with \\");
    }
  }
  if (words.empty()) refuse(node, "the command is empty");
  if (contains(words[0], "=") && is_variable_name(words[0].substr(0, words[0].find('=')))) {
    refuse(node, "'" + redact(words[0]) + "' needs a shell, and none is used; put it under env");
  }
  return words;
}

bool truth_in(const Node& node) {
  bool value = false;
  if (!YAML::convert<bool>::decode(node, value)) refuse(node, "expected true or false");
  return value;
}

ServerSpec server_in(const Node& map) {
  ServerSpec server;
  for_each_member(map, {"command", "ready", "ready_line", "timeout"},
                  [&](const std::string& key, const Node& node) {
                    if (key == "command") server.command = command_in(node);
                    if (key == "ready") server.ready_url = scalar_text(node);
                    if (key == "timeout") server.patience = parsed(node, parse_duration);
                    if (key != "ready_line") return;
                    server.ready_line = scalar_text(node);
                    if (const RE2 pattern(server.ready_line, RE2::Quiet); !pattern.ok()) {
                      refuse(node, "ready_line: " + pattern.error());
                    }
                  });
  if (server.command.empty() || server.ready_url.empty() == server.ready_line.empty()) {
    refuse(map, "a server needs a command, and one of ready (a URL) and ready_line (a pattern)");
  }
  return server;
}

std::vector<std::optional<std::string>> values_in(const Node& node) {
  std::vector<std::optional<std::string>> values;
  for (const Node& item : one_or_many(node)) {
    if (std::ranges::count(values, optional_text(item)) > 0) {
      refuse(item, "a value is listed twice; use repeats");
    }
    values.push_back(optional_text(item));
  }
  if (values.empty()) refuse(node, "the list is empty");
  return values;
}

/// Whether it lists both truths, perhaps with null, and nothing else. A lone `no`, one in quotes or
/// one among other words, as in `[no, bf16]`, may well be the option's value.
bool lists_both_truths(const Node& node) {
  std::set<bool> truths;
  for (const Node& item : one_or_many(node)) {
    if (item.IsNull()) continue;
    const bool is_bare = item.IsScalar() && item.Tag() == "?";
    const std::optional<bool> truth = is_bare ? truth_of(item.Scalar()) : std::nullopt;
    if (!truth) return false;
    truths.insert(*truth);
  }
  return truths.size() == 2;
}

class PlanReader {
 public:
  explicit PlanReader(const std::string& path)
      : plan_{path}, home_(fs::absolute(path).parent_path()) {
    plan_.common.directory = home_;
  }

  Plan read(const Node& root) && {
    const std::map<std::string, std::function<void(const Node&)>> readers{
        {"name", [](const Node& node) { scalar_text(node); }},
        {"command", [&](const Node& node) { spec_.command = command_in(node); }},
        {"matrix", [&](const Node& node) { read_matrix(node); }},
        {"exclude", [&](const Node& node) { exclusions_ = one_or_many(node); }},
        {"devices", [&](const Node& node) { plan_.devices = scalar_text(node); }},
        {"env", [&](const Node& node) { read_variables(node); }},
        {"env_file", [&](const Node& node) { read_files(node); }},
        {"directory",
         [&](const Node& node) {
           spec_.directory = home_ / scalar_text(node);
           plan_.as_typed += scalar_text(node);
         }},
        {"warmups", [&](const Node& node) { spec_.warmups = count_in(node, 0); }},
        {"repeats", [&](const Node& node) { plan_.repeats = count_in(node, 1); }},
        {"timeout", [&](const Node& node) { spec_.timeout = parsed(node, parse_duration); }},
        {"trace", [&](const Node& node) { spec_.trace = truth_in(node); }},
        {"pattern",
         [&](const Node& node) {
           parsed(node, check_pattern);
           spec_.pattern = scalar_text(node);
         }},
        {"server", [&](const Node& node) { spec_.server = server_in(node); }},
        {"set",
         [&](const Node& node) {
           for_each_entry(node,
                          [&](auto& key, auto& value) { spec_.fields[key] = scalar_text(value); });
         }},
        {"allow",
         [&](const Node& node) {
           for (const Node& item : one_or_many(node)) {
             plan_.comparison.allow.push_back(scalar_text(item));
           }
         }},
        {"prices",
         [&](const Node& node) {
           for_each_entry(node, [&](auto& key, auto& value) {
             plan_.comparison.prices.push_back(key + "=" + scalar_text(value));
           });
         }},
        {"baseline", [&](const Node& node) { plan_.comparison.baseline = scalar_text(node); }},
        {"metric", [&](const Node& node) { plan_.comparison.metric = scalar_text(node); }},
        {"slurm", [&](const Node& node) {
           for_each_entry(node,
                          [&](auto& key, auto& value) { plan_.slurm[key] = optional_text(value); });
         }}};
    std::vector<std::string> keys;
    keys.reserve(readers.size());
    for (const auto& reader : readers) keys.push_back(reader.first);
    for_each_member(root, keys,
                    [&](const std::string& key, const Node& node) { readers.at(key)(node); });
    if (spec_.command.empty()) throw Error("has no command");
    if (!fs::is_directory(spec_.directory)) {
      throw Error("directory: " + spec_.directory + " is no folder");
    }
    for (const Node& node : exclusions_) read_exclusion(node);
    return std::move(plan_);
  }

 private:
  static int count_in(const Node& node, int least) {
    return parsed(node, [&](const std::string& text) { return parse_count(text, least); });
  }

  void read_variables(const Node& map) {
    for_each_entry(map, [&](const std::string& name, const Node& value) {
      if (!is_variable_name(name)) refuse(value, "'" + name + "' is not the name of a variable");
      const std::string text = (spec_.changes[name] = optional_text(value)).value_or("");
      if (contains_any(text, {"$" + name, "${" + name + "}"})) {
        refuse(value, "values are text here, so $" + name +
                          " would not be expanded; set it in an env_file");
      }
    });
  }

  void read_files(const Node& node) {
    for (const Node& item : one_or_many(node)) {
      const std::string path = home_ / scalar_text(item);
      for (auto& [name, value] :
           read_env_file(path, changed(own_variables(), plan_.from_files), plan_.warnings)) {
        plan_.from_files[name] = value;
      }
      const std::string text = redact(read_typed_text(path));
      for (const std::string_view line : split(text, '\n')) {
        if (!trim(line).empty() && !trim(line).starts_with('#')) {
          plan_.as_typed.append(trim(line.substr(0, line.find(" #")))) += '\n';
        }
      }
    }
  }

  void add_axis(AxisKind kind, std::string name, const Node& values) {
    if (kind == AxisKind::kFlag && !name.starts_with("--")) name.insert(0, "--");
    const bool is_option = kind != AxisKind::kVariable && name.starts_with('-');
    if (is_option ? contains_any(name, {" ", "="}) : !is_variable_name(name)) {
      refuse(values, "'" + name + "' is not a name: use letters, digits and _");
    }
    if (std::ranges::count(plan_.axes, name, &Axis::name) > 0 || name == "dir" || name == "port") {
      refuse(values, "the name '" + name + "' is taken");
    }
    if (values.IsScalar() && values.Tag() == "?" && contains(values.Scalar(), ", ")) {
      refuse(values, "write several values as [a, b], or put one in quotes");
    }
    const bool is_switch = is_option && kind == AxisKind::kArgument && lists_both_truths(values);
    plan_.axes.push_back({kind, name, values_in(values), is_switch});
  }

  void read_matrix(const Node& matrix) {
    const std::map<std::string, AxisKind> kinds{{"args", AxisKind::kArgument},
                                                {"env", AxisKind::kVariable},
                                                {"xla_flags", AxisKind::kFlag}};
    for_each_entry(matrix, [&](const std::string& key, const Node& node) {
      const auto kind = kinds.find(lower_case(key));
      if (kind == kinds.end() && node.IsMap()) {
        refuse(node, "'" + key + "' is not one of args, env and xla_flags");
      }
      if (kind == kinds.end() || !node.IsMap()) return add_axis(AxisKind::kArgument, key, node);
      for_each_entry(node, [&](const std::string& name, const Node& values) {
        add_axis(kind->second, name, values);
      });
    });
  }

  void read_exclusion(const Node& node) {
    Exclusion& exclusion = plan_.exclusions.emplace_back();
    if (!node.IsMap()) {
      exclusion.condition = scalar_text(node);
      return;
    }
    for_each_entry(node, [&](const std::string& name, const Node& values) {
      const auto axis = std::ranges::find_if(plan_.axes, [&](const Axis& known) {
        return known.name == name || known.name == "--" + name;
      });
      if (axis == plan_.axes.end()) refuse(node, "'" + name + "' is not in the matrix");
      exclusion.values[axis->name] = values_in(values);
      for (const auto& value : exclusion.values[axis->name]) {
        if (std::ranges::count(axis->values, value) == 0) {
          refuse(node, fmt::format("{} is never '{}' in the matrix", name, value.value_or("null")));
        }
      }
    });
  }

  Plan plan_;
  RunSpec& spec_ = plan_.common;
  fs::path home_;
  std::vector<Node> exclusions_;
};

}  // namespace

Plan read_plan(const std::string& path) {
  return naming_file(path, [&] {
    try {
      std::vector<Node> documents;
      for (const Node& document : YAML::LoadAll(read_typed_text(path))) {
        if (!document.IsNull()) documents.push_back(document);
      }
      if (documents.size() != 1) {
        throw Error(documents.empty() ? "is empty" : "holds several YAML documents");
      }
      return PlanReader(path).read(documents[0]);
    } catch (const YAML::Exception& error) {
      throw Error(fmt::format("line {}: is not YAML: {}", error.mark.line + 1, error.msg));
    }
  });
}

}  // namespace laptime
