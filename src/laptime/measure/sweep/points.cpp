#include "laptime/measure/sweep/points.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>
#include <set>

#include "laptime/base/check.h"
#include "laptime/base/hash.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/measure/run/readiness.h"
#include "laptime/measure/run/runner.h"
#include "laptime/measure/sweep/expression.h"
#include "laptime/measure/sweep/placeholders.h"
#include "laptime/model/machine/settings.h"

namespace laptime {
namespace {

// A larger matrix is a mistake: it could never be run, and would take long even to expand.
constexpr std::size_t kMaxCombinations = 100'000;
// No cluster has more, and the count must fit in an int.
constexpr double kMaxDevices = 1e6;
// With a hash after it, a folder's name stays well within the 255 bytes that file systems allow.
constexpr std::size_t kMaxFolderLabelBytes = 120;
constexpr std::size_t kFolderHashDigits = 8;

/// Appends the option and its value. For true it appends the option alone, and for false nothing.
void append_option(std::vector<std::string>& command, const Axis& axis,
                   const std::optional<std::string>& value) {
  if (!value) return;
  const std::string word = lower_case(*value);
  const bool is_boolean = axis.is_switch || word == "true" || word == "false";
  if (!is_boolean) {
    command.insert(command.end(), {axis.name, *value});
  } else if (parse_boolean(word) == true) {
    command.push_back(axis.name);
  }
}

/// Sets the point's variables and XLA flags, and appends the options that no placeholder has
/// `used`.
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
  // Flags come last, because another axis may set the variable that they are in.
  for (const Axis& axis : plan.axes) {
    if (axis.kind != AxisKind::kXlaFlag) continue;
    const SettingName name = parse_setting_name(axis.name);
    Variables variables = changed(current_variables(), spec.changes);
    change_setting(variables, name, point.values.at(axis.name));
    spec.changes[name.variable] = value_in(variables, name.variable);
  }
}

bool excludes(const Exclusion& exclusion, const VariableChanges& values) {
  if (!exclusion.condition.empty()) return evaluate(exclusion.condition, values) != 0;
  if (exclusion.values.empty()) return false;
  return std::ranges::all_of(exclusion.values, [&](const auto& entry) {
    const auto& [axis, excluded] = entry;
    return std::ranges::count(excluded, values.at(axis)) > 0;
  });
}

/// Makes a safe name from `label`. If that is not the whole `identity`, as after a cut or a
/// redaction, a hash is added so that no two points share a folder.
std::string folder_for(const std::string& label, const std::string& identity) {
  static const RE2 unsafe(R"([^\w.,=+-]+|^[.-])", RE2::Latin1);
  std::string name = label.substr(0, kMaxFolderLabelBytes);
  RE2::GlobalReplace(&name, unsafe, "_");
  if (name != identity) name += "-" + fingerprint_of(identity).substr(0, kFolderHashDigits);
  return name;
}

/// Sets the point's label and folder.
void name_point(const Plan& plan, SweepPoint& point) {
  const RunSpec spec = spec_of(plan, point);
  if (plan.axes.empty()) {
    point.name.label = "run";
    point.folder = "run";
    return;
  }
  const Secrets secrets = secrets_of(spec, changed({}, spec.changes));
  std::vector<std::string> label;
  std::vector<std::string> identity;  // with its secrets, so it is never written down
  for (const Axis& axis : plan.axes) {
    const std::optional<std::string>& value = point.values.at(axis.name);
    const std::string name = strip_dashes(axis.name);
    std::optional<std::string> shown;
    if (value) shown = redact(name, secrets.remove_from(*value));
    point.name.axes[axis.name] = shown;
    label.push_back(name + "=" + shown.value_or("unset"));
    if (value == "unset") {
      identity.push_back(name + "='unset'");  // The word must stay apart from a null value.
    } else {
      identity.push_back(name + "=" + value.value_or("unset"));
    }
  }
  point.name.label = join(label, ",");
  point.folder = folder_for(point.name.label, join(identity, ","));
}

int device_count(const Plan& plan, const SweepPoint& point) {
  const double devices = evaluate(plan.devices, point.values);
  if (devices < 1 || devices > kMaxDevices || devices != std::round(devices)) {
    throw Error(fmt::format("devices is {:g} for {}, and must be a whole number from 1 up", devices,
                            point.name.label));
  }
  return static_cast<int>(devices);
}

/// Sweeps store this, so a change to what goes into it would keep them from being resumed.
std::string point_fingerprint(const Plan& plan, const SweepPoint& point, const RunSpec& spec) {
  std::vector<std::string> words = redact(spec.command);
  words.push_back(shell_join(redact(spec.server_command())));
  words.push_back(plan.fingerprint_text + plan.common.pattern.value_or("") +
                  std::to_string(point.devices.value_or(0)));
  for (const auto& [name, value] : plan.common.changes) {
    words.push_back(setting_text({name}, value));
  }
  return fingerprint_of(shell_join(words));
}

SweepPoint make_point(const Plan& plan, VariableChanges values, std::size_t position) {
  SweepPoint point{.name = {.position = position}, .values = std::move(values)};
  // The name comes first, for the message about a wrong count. Until then, any count fills
  // {devices}.
  if (!plan.devices.empty()) point.devices = 1;
  name_point(plan, point);
  if (!plan.devices.empty()) point.devices = device_count(plan, point);
  // With a number for the port, the server's URL can be checked.
  const RunSpec spec = spec_of(plan, point, "{dir}", "1");
  if (spec.server && !spec.server->ready_url.empty()) check_ready_url(spec.server->ready_url);
  point.fingerprint = point_fingerprint(plan, point, spec);
  return point;
}

/// Returns the combination with this index, where the last axis varies fastest.
VariableChanges combination_at(const Plan& plan, std::size_t index) {
  VariableChanges values;
  std::size_t stride = count_combinations(plan);
  for (const Axis& axis : plan.axes) {
    stride /= axis.values.size();
    values[axis.name] = axis.values[index / stride % axis.values.size()];
  }
  return values;
}

std::vector<SweepPoint> expand_matrix(const Plan& plan) {
  std::vector<SweepPoint> points;
  const std::size_t count = count_combinations(plan);
  for (std::size_t i = 0; i < count; ++i) {
    VariableChanges values = combination_at(plan, i);
    const bool is_excluded = std::ranges::any_of(
        plan.exclusions, [&](const Exclusion& exclusion) { return excludes(exclusion, values); });
    if (!is_excluded) points.push_back(make_point(plan, std::move(values), points.size()));
  }
  if (points.empty()) throw Error("every point is excluded");
  return points;
}

}  // namespace

std::size_t count_combinations(const Plan& plan) {
  std::size_t count = 1;
  for (const Axis& axis : plan.axes) {
    CHECK(!axis.values.empty());
    count *= axis.values.size();
    if (count > kMaxCombinations) throw Error("the matrix has over 100,000 combinations");
  }
  return count;
}

std::vector<SweepPoint> points_of(const Plan& plan) {
  return with_error_prefix(plan.path, [&] { return expand_matrix(plan); });
}

RunSpec spec_of(const Plan& plan, const SweepPoint& point, const std::string& folder,
                const std::string& port) {
  VariableChanges values = point.values;
  values.insert({{"dir", folder}, {"port", port}});
  if (point.devices) values.emplace("devices", std::to_string(*point.devices));
  PlaceholderFiller filler(std::move(values));

  RunSpec spec = plan.common;
  spec.devices = point.devices;
  spec.point = point.name;
  spec.command = filler.fill_command(spec.command);
  if (spec.server) {
    ServerSpec& server = *spec.server;
    server.command = filler.fill_command(server.command);
    server.ready_url = filler.fill(server.ready_url).value_or("");
  }
  for (auto& change : spec.changes) {
    std::optional<std::string>& value = change.second;
    if (value) value = filler.fill(*value);
  }
  spec.changes.insert(plan.env_file_changes.begin(), plan.env_file_changes.end());
  if (filler.used().contains("port")) spec.changes[kPortVariable] = port;

  // A field only describes the run, so an axis that appears in one does not count as used.
  std::set<std::string> used = filler.used();
  for (auto& [name, value] : spec.fields) value = filler.fill(value).value_or("");
  // An axis may do nothing but give the number of devices.
  used.emplace(trim(plan.devices));
  apply_axes(plan, point, used, spec);
  return spec;
}

std::vector<ScheduledRun> schedule_of(const std::vector<SweepPoint>& points, int repeats) {
  std::vector<ScheduledRun> schedule;
  for (int repeat = 1; repeat <= repeats; ++repeat) {
    for (const SweepPoint& point : points) schedule.push_back({&point, repeat});
    if (repeat % 2 == 0) std::reverse(schedule.end() - std::ssize(points), schedule.end());
  }
  return schedule;
}

}  // namespace laptime
