#include "laptime/measure/sweep/points.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "laptime/base/hash.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/measure/run/readiness.h"
#include "laptime/measure/run/runner.h"
#include "laptime/measure/sweep/expression.h"
#include "laptime/model/facts.h"
#include "laptime/model/machine/settings.h"

namespace laptime {
namespace {

constexpr std::size_t kMostCombinations = 100'000;

/// Fills placeholders in one pass, so that a value is never read as a template.
class Filler {
 public:
  explicit Filler(VariableChanges values) : values_(std::move(values)) {}

  /// Nothing if it is just a placeholder whose value is left out.
  std::optional<std::string> fill(const std::string& text, bool is_script = false) {
    static const RE2 placeholder(R"((?s)(.*?)(\{\{\w+\}\}|\$?\{(-*[A-Za-z_][\w-]*)\}))",
                                 RE2::Latin1);
    std::string filled;
    std::string before;
    std::string whole;
    std::string name;
    re2::StringPiece rest(text);
    while (RE2::Consume(&rest, placeholder, &before, &whole, &name)) {
      filled += before;
      if (name.empty() || whole.starts_with('$')) {
        filled += name.empty() ? whole.substr(1, whole.size() - 2) : whole;
        continue;
      }
      const std::optional<std::string>& value = value_of(name, is_script);
      if (!value && whole == text) return std::nullopt;
      filled += value.value_or("");
    }
    return filled.append(rest.data(), rest.size());
  }

  std::vector<std::string> fill(const std::vector<std::string>& words) {
    static const RE2 shell(R"((.*/)?(ba|da|z|k)?sh)");
    static const RE2 script_option("-[a-z]*c");
    std::vector<std::string> filled;
    bool in_shell = false;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const bool is_script = in_shell && RE2::FullMatch(words[i - 1], script_option);
      in_shell = in_shell || RE2::FullMatch(words[i], shell);
      std::optional<std::string> word = fill(words[i], is_script);
      if (word) filled.push_back(std::move(*word));
      // An option goes with its value.
      if (!word && i > 0 && RE2::FullMatch(words[i - 1], R"(--?[\w-]+)") &&
          is_named_by(words[i - 1], words[i])) {
        filled.pop_back();
      }
    }
    if (filled.empty()) throw Error("a command is empty");
    return filled;
  }

  std::set<std::string> used;

 private:
  /// Whether "--batch-size" is the option of "{batch}", and not a switch that merely comes before
  /// it.
  static bool is_named_by(std::string_view option, std::string_view placeholder) {
    const std::string axis = snake_case(placeholder);
    return contains(snake_case(option), axis) || contains(axis, snake_case(option));
  }

  const std::optional<std::string>& value_of(std::string name, bool is_script) {
    if (!values_.contains(name) && values_.contains("--" + name)) name.insert(0, "--");
    if (!values_.contains(name)) {
      throw Error(
          fmt::format("{{{0}}} is not in the matrix; for that text, write {{{{{0}}}}}", name));
    }
    used.insert(name);
    const std::optional<std::string>& value = values_.at(name);
    if (is_script && value && !value->empty() && shell_quote(*value) != *value &&
        *value != "{" + name + "}") {
      throw Error(
          fmt::format("a shell would read a value of {{{}}} as code; pass it after the script and "
                      "use \"$1\" in it",
                      name));
    }
    return value;
  }

  VariableChanges values_;
};

/// As an option takes it: true is the option alone, and false leaves it out.
void append_option(std::vector<std::string>& command, const Axis& axis,
                   const std::optional<std::string>& value) {
  if (!value) return;
  const std::string word = lower_case(*value);
  const bool is_truth = axis.is_switch || word == "true" || word == "false";
  if (!is_truth) {
    command.insert(command.end(), {axis.name, *value});
  } else if (truth_of(word) == true) {
    command.push_back(axis.name);
  }
}

void apply_axes(const Plan& plan, const SweepPoint& point, const std::set<std::string>& used,
                RunSpec& spec) {
  for (const Axis& axis : plan.axes) {
    const std::optional<std::string>& value = point.values.at(axis.name);
    if (axis.kind == AxisKind::kVariable) spec.changes[axis.name] = value;
    if (axis.kind != AxisKind::kArgument || used.contains(axis.name)) continue;
    if (!axis.name.starts_with('-')) {
      throw Error(
          fmt::format("nothing uses {{{0}}}; put it in the command, call it --{0} to append it as "
                      "an option, or move it under matrix.env",
                      axis.name));
    }
    append_option(spec.command, axis, value);
  }
  for (const Axis& axis : plan.axes) {
    if (axis.kind != AxisKind::kFlag) continue;
    const SettingName name = parse_setting_name(axis.name);
    Variables variables = changed(own_variables(), spec.changes);
    change_setting(variables, name, point.values.at(axis.name));
    spec.changes[name.variable] = value_in(variables, name.variable);
  }
}

bool excludes(const Exclusion& exclusion, const VariableChanges& values) {
  if (!exclusion.condition.empty()) return evaluate(exclusion.condition, values) != 0;
  return !exclusion.values.empty() && std::ranges::all_of(exclusion.values, [&](const auto& entry) {
    return std::ranges::count(entry.second, values.at(entry.first)) > 0;
  });
}

std::string folder_for(const std::string& label, const std::string& identity) {
  static const RE2 unsafe(R"([^\w.,=+-]+|^[.-])", RE2::Latin1);
  std::string name = label.substr(0, 120);
  RE2::GlobalReplace(&name, unsafe, "_");
  return name == identity ? name : name + "-" + fingerprint_of(identity).substr(0, 8);
}

void name_point(const Plan& plan, const RunSpec& spec, SweepPoint& point) {
  const Secrets secrets = secrets_of(spec, changed({}, spec.changes));
  std::vector<std::string> parts;
  std::vector<std::string> identity;
  for (const Axis& axis : plan.axes) {
    const std::optional<std::string>& value = point.values.at(axis.name);
    const std::string name =
        axis.name.substr(std::min(axis.name.find_first_not_of('-'), axis.name.size()));
    point.name.axes[axis.name] = value;
    if (value) point.name.axes[axis.name] = redact(name, secrets.remove_from(*value));
    parts.push_back(name + "=" + point.name.axes[axis.name].value_or("unset"));
    identity.push_back(name + "=" + (value == "unset" ? "'unset'" : value.value_or("unset")));
  }
  point.name.label = parts.empty() ? "run" : join(parts, ",");
  point.folder = folder_for(point.name.label, parts.empty() ? "run" : join(identity, ","));
}

void complete_point(const Plan& plan, SweepPoint& point) {
  point.devices = plan.devices.empty() ? std::nullopt : std::optional(1);
  name_point(plan, spec_of(plan, point), point);
  if (!plan.devices.empty()) {
    const double devices = evaluate(plan.devices, point.values);
    if (devices < 1 || devices > 1e6 || devices != std::round(devices)) {
      throw Error(fmt::format("devices is {:g} for {}, and must be a whole number from 1 up",
                              devices, point.name.label));
    }
    point.devices = static_cast<int>(devices);
  }
  const RunSpec spec = spec_of(plan, point, "{dir}", "1");
  if (spec.server && !spec.server->ready_url.empty()) check_ready_url(spec.server->ready_url);
  std::vector<std::string> words = redact(spec.command);
  words.push_back(spec.server ? shell_line(redact(spec.server->command)) : "");
  words.push_back(plan.as_typed + plan.common.pattern.value_or("") +
                  std::to_string(point.devices.value_or(0)));
  for (const auto& [name, value] : plan.common.changes) {
    words.push_back(setting_text({name}, value));
  }
  point.fingerprint = fingerprint_of(shell_line(words));
}

std::vector<SweepPoint> expand_matrix(const Plan& plan) {
  std::size_t count = 1;
  for (const Axis& axis : plan.axes) {
    count *= axis.values.size();
    if (count > kMostCombinations) throw Error("the matrix has over 100,000 combinations");
  }
  std::vector<SweepPoint> points;
  for (std::size_t i = 0; i < count; ++i) {
    SweepPoint point{{.position = points.size()}};
    std::size_t stride = count;
    for (const Axis& axis : plan.axes) {
      point.values[axis.name] =
          axis.values[i / (stride /= axis.values.size()) % axis.values.size()];
    }
    if (std::ranges::any_of(plan.exclusions,
                            [&](const Exclusion& one) { return excludes(one, point.values); })) {
      continue;
    }
    complete_point(plan, point);
    points.push_back(std::move(point));
  }
  if (points.empty()) throw Error("every point is excluded");
  return points;
}

}  // namespace

std::vector<SweepPoint> points_of(const Plan& plan) {
  return naming_file(plan.path, [&] { return expand_matrix(plan); });
}

RunSpec spec_of(const Plan& plan, const SweepPoint& point, const std::string& folder,
                const std::string& port) {
  VariableChanges values = point.values;
  values.insert({{"dir", folder}, {"port", port}});
  if (point.devices) values.emplace("devices", std::to_string(*point.devices));
  Filler filler(std::move(values));
  RunSpec spec = plan.common;
  spec.devices = point.devices;
  spec.point = point.name;
  spec.command = filler.fill(spec.command);
  if (spec.server) {
    spec.server->command = filler.fill(spec.server->command);
    spec.server->ready_url = filler.fill(spec.server->ready_url).value_or("");
  }
  for (auto& [name, value] : spec.changes) value = value ? filler.fill(*value) : value;
  spec.changes.insert(plan.from_files.begin(), plan.from_files.end());
  if (filler.used.contains("port")) spec.changes["LAPTIME_PORT"] = port;
  std::set<std::string> used = filler.used;
  for (auto& [name, value] : spec.fields) value = filler.fill(value).value_or("");
  // A matrix may vary the count of devices alone.
  if (point.values.contains(std::string(trim(plan.devices)))) used.emplace(trim(plan.devices));
  apply_axes(plan, point, used, spec);
  return spec;
}

std::vector<Turn> schedule_of(const std::vector<SweepPoint>& points, int repeats) {
  std::vector<Turn> turns;
  for (int repeat = 1; repeat <= repeats; ++repeat) {
    for (std::size_t i = 0; i < points.size(); ++i) {
      turns.push_back({&points[repeat % 2 == 1 ? i : points.size() - 1 - i], repeat});
    }
  }
  return turns;
}

}  // namespace laptime
