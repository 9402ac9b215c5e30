#include "laptime/measure/sweep/plan.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <filesystem>

#include "laptime/base/io/text_file.h"
#include "laptime/base/io/yaml.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/sweep/plan_values.h"
#include "laptime/model/machine/settings.h"
#include "laptime/readers/logs/reader.h"
#include "laptime/readers/machine/env_file.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;
using Node = YAML::Node;

class PlanReader {
 public:
  explicit PlanReader(const std::string& path)
      : plan_{path}, plan_folder_(fs::absolute(path).parent_path()) {
    plan_.common.directory = plan_folder_;
  }

  Plan read(const Node& root) && {
    const std::map<std::string, std::function<void(const Node&)>> readers{
        {"name", [](const Node& node) { scalar_text(node); }},  // checked, and not used
        {"command", [&](const Node& node) { spec_.command = command_in(node); }},
        {"matrix", [&](const Node& node) { read_matrix(node); }},
        {"exclude", [&](const Node& node) { exclusion_nodes_ = one_or_many(node); }},
        {"devices", [&](const Node& node) { plan_.devices = scalar_text(node); }},
        {"env", [&](const Node& node) { read_variables(node); }},
        {"env_file", [&](const Node& node) { read_env_files(node); }},
        {"directory", [&](const Node& node) { read_directory(node); }},
        {"warmups", [&](const Node& node) { spec_.warmups = count_in(node, 0); }},
        {"repeats", [&](const Node& node) { plan_.repeats = count_in(node, 1); }},
        {"timeout", [&](const Node& node) { spec_.timeout = parse_scalar(node, parse_duration); }},
        {"trace",
         [&](const Node& node) {
           if (!boolean_in(node)) spec_.turn_tracing_off();
         }},
        {"steps", [&](const Node& node) { spec_.steps = count_in(node, 2); }},
        {"pattern", [&](const Node& node) { read_pattern(node); }},
        {"server", [&](const Node& node) { spec_.server = server_in(node); }},
        {"set", [&](const Node& node) { read_fields(node); }},
        {"allow", [&](const Node& node) { read_allow(node); }},
        {"prices", [&](const Node& node) { read_prices(node); }},
        {"baseline", [&](const Node& node) { plan_.comparison.baseline = scalar_text(node); }},
        {"metric", [&](const Node& node) { plan_.comparison.metric = scalar_text(node); }},
        {"slurm", [&](const Node& node) { read_slurm_options(node); }}};
    std::vector<std::string> keys;
    keys.reserve(readers.size());
    for (const auto& reader : readers) keys.push_back(reader.first);
    for_each_member(root, keys,
                    [&](const std::string& key, const Node& node) { readers.at(key)(node); });
    if (spec_.command.empty()) throw Error("has no command");
    if (!fs::is_directory(spec_.directory)) {
      throw Error("directory: " + spec_.directory + " is no folder");
    }
    // Exclusions name axes, and the matrix may come after them in the file.
    for (const Node& node : exclusion_nodes_) read_exclusion(node);
    return std::move(plan_);
  }

 private:
  void read_directory(const Node& node) {
    spec_.directory = plan_folder_ / scalar_text(node);
    plan_.fingerprint_text += scalar_text(node);
  }

  void read_pattern(const Node& node) {
    parse_scalar(node, check_pattern);
    spec_.pattern = scalar_text(node);
  }

  void read_fields(const Node& map) {
    for_each_entry(map, [&](const std::string& name, const Node& value) {
      spec_.fields[name] = scalar_text(value);
    });
  }

  void read_allow(const Node& node) {
    for (const Node& item : one_or_many(node)) plan_.comparison.allow.push_back(scalar_text(item));
  }

  void read_prices(const Node& map) {
    for_each_entry(map, [&](const std::string& device, const Node& price) {
      plan_.comparison.prices.push_back(device + "=" + scalar_text(price));
    });
  }

  void read_slurm_options(const Node& map) {
    for_each_entry(map, [&](const std::string& name, const Node& value) {
      plan_.slurm[name] = optional_text(value);
    });
  }

  void read_variables(const Node& map) {
    for_each_entry(map, [&](const std::string& name, const Node& value) {
      if (!is_variable_name(name)) {
        throw_at_line(value, "'" + name + "' is not the name of a variable");
      }
      const std::optional<std::string> text = optional_text(value);
      spec_.changes[name] = text;
      if (text && contains_any(*text, {"$" + name, "${" + name + "}"})) {
        throw_at_line(value, "values are text here, so $" + name +
                                 " would not be expanded; set it in an env_file");
      }
    });
  }

  void read_env_files(const Node& node) {
    for (const Node& item : one_or_many(node)) {
      const std::string path = plan_folder_ / scalar_text(item);
      for (auto& [name, value] : read_env_file(
               path, changed(current_variables(), plan_.env_file_changes), plan_.warnings)) {
        plan_.env_file_changes[name] = value;
      }
      const std::string text = redact(read_text_file(path));
      for (const std::string_view line : split(text, '\n')) {
        if (trim(line).empty() || trim(line).starts_with('#')) continue;
        plan_.fingerprint_text += trim(line.substr(0, line.find(" #")));
        plan_.fingerprint_text += '\n';
      }
    }
  }

  void add_axis(AxisKind kind, std::string name, const Node& values) {
    if (kind == AxisKind::kXlaFlag && !name.starts_with("--")) name.insert(0, "--");
    const bool is_option = kind != AxisKind::kVariable && name.starts_with('-');
    const bool is_valid_option = is_option && !contains_any(name, {" ", "="});
    if (!is_valid_option && !is_variable_name(name)) {
      throw_at_line(values, "'" + name + "' is not a name: use letters, digits and _");
    }
    if (std::ranges::count(plan_.axes, name, &Axis::name) > 0 || name == "dir" || name == "port") {
      throw_at_line(values, "the name '" + name + "' is taken");
    }
    if (is_plain_scalar(values) && contains(values.Scalar(), ", ")) {
      throw_at_line(values, "write several values as [a, b], or put one in quotes");
    }
    const bool is_switch = is_option && kind == AxisKind::kArgument && lists_both_booleans(values);
    plan_.axes.push_back({kind, name, axis_values_in(values), is_switch});
  }

  void read_matrix(const Node& matrix) {
    const std::map<std::string, AxisKind> kinds{{"args", AxisKind::kArgument},
                                                {"env", AxisKind::kVariable},
                                                {"xla_flags", AxisKind::kXlaFlag}};
    for_each_entry(matrix, [&](const std::string& key, const Node& node) {
      if (!node.IsMap()) {
        add_axis(AxisKind::kArgument, key, node);  // an axis directly under `matrix`
        return;
      }
      const auto kind = kinds.find(lower_case(key));
      if (kind == kinds.end()) {
        throw_at_line(node, "'" + key + "' is not one of args, env and xla_flags");
      }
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
      if (axis == plan_.axes.end()) throw_at_line(node, "'" + name + "' is not in the matrix");
      exclusion.values[axis->name] = axis_values_in(values);
      for (const auto& value : exclusion.values[axis->name]) {
        if (std::ranges::count(axis->values, value) == 0) {
          throw_at_line(
              node, fmt::format("{} is never '{}' in the matrix", name, value.value_or("null")));
        }
      }
    });
  }

  Plan plan_;
  RunSpec& spec_ = plan_.common;
  fs::path plan_folder_;
  std::vector<Node> exclusion_nodes_;
};

}  // namespace

Plan read_plan(const std::string& path) {
  return with_error_prefix(path, [&] {
    try {
      std::vector<Node> documents;
      for (const Node& document : YAML::LoadAll(read_text_file(path))) {
        if (!document.IsNull()) documents.push_back(document);
      }
      if (documents.empty()) throw Error("is empty");
      if (documents.size() > 1) throw Error("holds several YAML documents");
      return PlanReader(path).read(documents[0]);
    } catch (const YAML::Exception& error) {
      throw Error(fmt::format("line {}: is not YAML: {}", error.mark.line + 1, error.msg));
    }
  });
}

}  // namespace laptime
