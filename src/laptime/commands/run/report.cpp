#include "laptime/commands/run/report.h"

#include <fmt/format.h>

#include "laptime/base/secrets/redact.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/views/common.h"

namespace laptime {
namespace {

Table records_table(std::span<const RunRecord> records) {
  Table table{"",
              {{"record"},
               {"status"},
               {"wall", Unit::kTime},
               {"step", Unit::kTime},
               {"steady steps", Unit::kNumber},
               {"watts", Unit::kNumber},
               {"GPU memory", Unit::kBytes},
               {"throttled", Unit::kPercent},
               {"traces"}}};
  for (const RunRecord& record : records) {
    table.rows.push_back({record.path, name_of(record.status), record.wall,
                          record.steps ? Value(record.steps->step) : Value(),
                          record.steps ? Value(record.steps->steady) : Value(),
                          record.gpu.busy_power_w, record.gpu.peak_bytes, record.gpu.throttled,
                          record.traced ? "yes" : ""});
  }
  drop_empty_columns(table);
  return table;
}

std::vector<std::string> changes_text(const RunSpec& spec, const Plan& plan,
                                      const Secrets& secrets) {
  std::vector<std::string> texts;
  for (const auto& [name, value] : spec.changes) {
    const bool is_shared = plan.from_files.contains(name) && plan.from_files.at(name) == value;
    if (is_shared || name == "LAPTIME_PORT") continue;
    texts.push_back(value ? name + "=" + shell_quote(secrets.redact(name, *value))
                          : "unset " + name);
  }
  return texts;
}

}  // namespace

Report run_report(std::span<const RunRecord> records) {
  const auto failed = std::ranges::find_if_not(records, &RunRecord::passed);
  const RunRecord& telling = failed == records.end() ? records[0] : *failed;
  Report report{{{"command", "run"}, {"status", name_of(telling.status)}},
                "runs",
                {Paragraph{{telling.outcome()}, telling.passed() ? Tone::kGood : Tone::kBad},
                 records_table(records)}};
  List runs;
  for (const RunRecord& record : records) {
    Object row{{"path", record.path}};
    append(row, record_data(record));
    std::erase_if(row, [](const Member& member) {
      return member.key == "environment" || member.key == "variables" || member.key == "fields";
    });
    runs.emplace_back(std::move(row));
    add_new(report.warnings, record.warnings);
  }
  report.data.push_back({"runs", std::move(runs)});
  return report;
}

Report plan_report(const Sweep& sweep, const std::vector<std::size_t>& left) {
  const Plan& plan = sweep.plan;
  std::size_t combinations = 1;
  for (const Axis& axis : plan.axes) combinations *= axis.values.size();
  const std::size_t excluded = combinations - sweep.points.size();
  std::string headline =
      fmt::format("{} x {} = {}", count_of(sweep.points.size(), "point"),
                  count_of(plan.repeats, "repeat"), count_of(sweep.turns.size(), "run"));
  if (excluded > 0) headline += "; " + count_of(excluded, "point") + " excluded";
  if (left.size() < sweep.turns.size()) {
    headline += fmt::format("; {} finished", count_of(sweep.turns.size() - left.size(), "run"));
  }
  Report report{.main_table = "points",
                .blocks = {Paragraph{{headline}, Tone::kHeadline}},
                .warnings = plan.warnings};
  List points;
  for (const SweepPoint& point : sweep.points) {
    const RunSpec spec = spec_of(plan, point);
    const Secrets secrets = secrets_of(spec, changed({}, spec.changes));
    const std::vector<std::string> changes = changes_text(spec, plan, secrets);
    const std::vector<std::string> command = secrets.redact(spec.command);
    const std::vector<std::string> server =
        spec.server ? secrets.redact(spec.server->command) : std::vector<std::string>{};
    Table table{
        point.name.label + (point.devices ? ", on " + count_of(*point.devices, "device") : ""),
        {{""}, {"", Unit::kProse}}};
    if (!changes.empty()) table.rows.push_back({"env", join(changes, " ")});
    if (spec.server) table.rows.push_back({"server", shell_line(server)});
    table.rows.push_back({"command", shell_line(command)});
    report.blocks.emplace_back(std::move(table));
    points.emplace_back(Object{{"name", point.name.label},
                               {"folder", point.folder},
                               {"devices", point.devices},
                               {"command", command},
                               {"server", server},
                               {"env", changes}});
  }
  List turns;
  for (std::size_t i = 0; i < sweep.turns.size(); ++i) {
    const Turn& turn = sweep.turns[i];
    turns.emplace_back(Object{{"point", turn.point->name.label},
                              {"repeat", turn.repeat},
                              {"finished", !std::ranges::binary_search(left, i)}});
  }
  Paragraph notes{{"Commands run in " + plan.common.directory + "."}};
  if (!plan.from_files.empty()) {
    notes.lines.push_back("Env files set " + count_of(plan.from_files.size(), "variable") +
                          " for every point.");
  }
  if (plan.common.warmups > 0) {
    notes.lines.push_back("Each point first has " + count_of(plan.common.warmups, "warm-up run") +
                          ".");
  }
  if (plan.common.timeout) {
    notes.lines.push_back("A run may take " + format_time(*plan.common.timeout) + ".");
  }
  report.blocks.emplace_back(std::move(notes));
  report.data = {{"command", "sweep"},
                 {"excluded", excluded},
                 {"points", std::move(points)},
                 {"runs", std::move(turns)}};
  return report;
}

}  // namespace laptime
