#include "laptime/commands/run/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/commands/views/common.h"
#include "laptime/model/steps/log.h"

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
    Value step;
    Value steady_steps;
    if (record.steps) {
      step = record.steps->step;
      steady_steps = record.steps->steady;
    }
    table.rows.push_back({record.path, name_of(record.status), record.wall, step, steady_steps,
                          record.gpu.busy_power_w, record.gpu.peak_bytes, record.gpu.throttled,
                          record.traced ? "yes" : ""});
  }
  drop_empty_columns(table);
  return table;
}

Paragraph steps_note(const RunRecord& record) {
  Paragraph note;
  if (!record.passed()) return note;
  if (!record.steps) {
    note.lines.push_back(fmt::format("No steps were found, and {}.", kWallTimeNote));
  }
  if (!record.steps_are.empty()) {
    note.lines.push_back(
        fmt::format("Steps are {}, timed without the profiler.", printable(record.steps_are)));
  }
  if (record.was_ended()) note.lines.emplace_back("laptime ended the command, as --steps asks.");
  return note;
}

const RunRecord& first_failed_or_first(std::span<const RunRecord> records) {
  for (const RunRecord& record : records) {
    if (!record.passed()) return record;
  }
  return records.front();
}

}  // namespace

Report run_report(std::span<const RunRecord> records) {
  CHECK(!records.empty());
  const RunRecord& headline = first_failed_or_first(records);
  Report report{{{"command", "run"}, {"status", name_of(headline.status)}},
                "runs",
                {Paragraph{{headline.outcome()}, headline.passed() ? Tone::kGood : Tone::kBad},
                 records_table(records)}};
  report.show(steps_note(headline));
  List runs;
  for (const RunRecord& record : records) {
    Object row{{"path", record.path}};
    append(row, record_data(record));
    std::erase_if(row, [](const Member& member) {
      return member.key == "environment" || member.key == "variables" || member.key == "fields";
    });
    runs.emplace_back(std::move(row));
    add_new_warnings(report.warnings, record.warnings);
  }
  report.data.push_back({"runs", std::move(runs)});
  return report;
}

}  // namespace laptime
