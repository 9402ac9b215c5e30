#include "laptime/commands/sweep/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "laptime/base/check.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

std::string plan_headline(const Sweep& sweep, std::size_t excluded, std::size_t finished) {
  std::string text =
      fmt::format("{} x {} = {}", count_of(sweep.points.size(), "point"),
                  count_of(sweep.plan.repeats, "repeat"), count_of(sweep.schedule.size(), "run"));
  if (excluded > 0) text += "; " + count_of(excluded, "point") + " excluded";
  if (finished > 0) text += "; " + count_of(finished, "run") + " finished";
  return text;
}

/// Describes a point's variables, without those that the env files set for every point.
std::vector<std::string> describe_variables(const RunSpec& spec, const Plan& plan,
                                            const Secrets& secrets) {
  std::vector<std::string> texts;
  const VariableChanges& shared = plan.env_file_changes;
  for (const auto& [name, value] : spec.changes) {
    const bool is_shared = shared.contains(name) && shared.at(name) == value;
    if (is_shared || name == kPortVariable) continue;
    if (value) {
      texts.push_back(name + "=" + shell_quote(secrets.redact(name, value.value())));
    } else {
      texts.push_back("unset " + name);
    }
  }
  return texts;
}

/// Adds the point's table to `report`, and returns its row of data.
Object add_point(const Plan& plan, const SweepPoint& point, Report& report) {
  const RunSpec spec = spec_of(plan, point);
  const Secrets secrets = secrets_of(spec, changed({}, spec.changes));
  const std::vector<std::string> variables = describe_variables(spec, plan, secrets);
  const std::vector<std::string> command = secrets.redact(spec.command);
  const std::vector<std::string> server = secrets.redact(spec.server_command());

  std::string title = point.name.label;
  if (point.devices) title += ", on " + count_of(*point.devices, "device");
  Table table{title, {{""}, {"", Unit::kProse}}};
  if (!variables.empty()) table.rows.push_back({"env", join(variables, " ")});
  if (spec.server) table.rows.push_back({"server", shell_join(server)});
  table.rows.push_back({"command", shell_join(command)});
  report.blocks.emplace_back(std::move(table));
  return {{"name", point.name.label}, {"folder", point.folder}, {"devices", point.devices},
          {"command", command},       {"server", server},       {"env", variables}};
}

List schedule_data(const Sweep& sweep, const std::vector<std::size_t>& unfinished) {
  List runs;
  for (std::size_t i = 0; i < sweep.schedule.size(); ++i) {
    const ScheduledRun& run = sweep.schedule[i];
    runs.emplace_back(Object{{"point", run.point->name.label},
                             {"repeat", run.repeat},
                             {"finished", !std::ranges::binary_search(unfinished, i)}});
  }
  return runs;
}

Paragraph plan_notes(const Plan& plan) {
  Paragraph notes{{"Commands run in " + plan.common.directory + "."}};
  if (!plan.env_file_changes.empty()) {
    notes.lines.push_back("Env files set " + count_of(plan.env_file_changes.size(), "variable") +
                          " for every point.");
  }
  if (plan.common.warmups > 0) {
    notes.lines.push_back("Each point first has " + count_of(plan.common.warmups, "warm-up run") +
                          ".");
  }
  if (plan.common.timeout) {
    notes.lines.push_back("A run may take " + format_time(*plan.common.timeout) + ".");
  }
  return notes;
}

}  // namespace

Report plan_report(const Sweep& sweep, const std::vector<std::size_t>& unfinished) {
  CHECK(std::ranges::is_sorted(unfinished));
  const std::size_t excluded = count_combinations(sweep.plan) - sweep.points.size();
  const std::size_t finished = sweep.schedule.size() - unfinished.size();
  Report report{.main_table = "points",
                .blocks = {Paragraph{{plan_headline(sweep, excluded, finished)}, Tone::kHeadline}},
                .warnings = sweep.plan.warnings};
  List points;
  for (const SweepPoint& point : sweep.points) {
    points.emplace_back(add_point(sweep.plan, point, report));
  }
  report.blocks.emplace_back(plan_notes(sweep.plan));
  report.data = {{"command", "sweep"},
                 {"excluded", excluded},
                 {"points", std::move(points)},
                 {"runs", schedule_data(sweep, unfinished)}};
  return report;
}

}  // namespace laptime
