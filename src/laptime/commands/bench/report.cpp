#include "laptime/commands/bench/report.h"

#include <fmt/format.h>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/bench/charts.h"
#include "laptime/commands/bench/overheads.h"
#include "laptime/commands/bench/tables.h"
#include "laptime/commands/views/causes.h"
#include "laptime/commands/views/comparability.h"
#include "laptime/model/bench/stored.h"

namespace laptime {
namespace {

std::string status_counts(const bench::BenchRun& run) {
  std::map<RunStatus, int> counts;
  for (const bench::BenchRow& row : run.rows) ++counts[row.status];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, name_of(status)));
  }
  return join(parts, ", ");
}

std::string target_label(const bench::Target& target) {
  if (target.name.empty()) return "No device";
  std::string details = target.runtime;
  if (target.threads) details += ", " + count_of(*target.threads, "thread");
  return fmt::format("{} ({})", target.name, details);
}

std::string ceilings_text(const bench::Ceilings& ceilings) {
  std::vector<std::string> parts;
  if (ceilings.memory_gbps) {
    parts.push_back(fmt::format("copy {} GB/s", format_number(*ceilings.memory_gbps)));
  }
  for (const auto& [dtype, rate] : ceilings.tflops) {
    parts.push_back(fmt::format("{} {} TFLOP/s", dtype, format_number(rate)));
  }
  for (const auto& [name, rate] : ceilings.busbw_gbps) {
    parts.push_back(fmt::format("{} {} GB/s", name, format_number(rate)));
  }
  if (ceilings.dispatch_ns) {
    parts.push_back("dispatch " + format_time(to_nanos(*ceilings.dispatch_ns)));
  }
  return join(parts, ", ");
}

void add_bench_body(const bench::Dashboard& dashboard, const ViewOptions& options, Report& report) {
  report.show(overhead_ratios_chart(dashboard));
  add_bench_charts(dashboard, report);
  add_operator_tables(dashboard, options, report);
  add_overheads(dashboard, options, report);
  add_row_notes(dashboard, options, report);
  report.data.push_back({"overheads", overheads_data(dashboard)});
}

/// Has a column for each machine, and not a row, since the fields are many and long.
Table environment_matrix(const bench::Dashboard& dashboard) {
  Table table{"Environments", {{""}}};
  for (const bench::Machine& machine : dashboard.machines) {
    const bench::BenchRun& run = *machine.run;
    const bench::Target& target = run.target;
    std::string memory;
    if (target.memory_bytes) memory = format_bytes(*target.memory_bytes);
    const Object fields{{"Device", null_if_empty(target.name)},
                        {"Architecture", null_if_empty(target.architecture)},
                        {"Memory", null_if_empty(memory)},
                        {"Driver", null_if_empty(target.driver)},
                        {"Runtime", null_if_empty(target.runtime)},
                        {"Threads", target.threads},
                        {"PyTorch", value_in(run.environment.versions, "torch")},
                        {"laptime", run.version},
                        {"Commit", null_if_empty(run.environment.commit.substr(0, 12))},
                        {"Date", run.started.substr(0, 10)},
                        {"Copy GB/s", run.ceilings.memory_gbps},
                        {"Rows", status_counts(run)}};
    table.columns.push_back({machine.name});
    table.rows.resize(fields.size());
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (table.rows[i].empty()) table.rows[i].emplace_back(fields[i].key);
      table.rows[i].push_back(fields[i].value);
    }
  }
  std::erase_if(table.rows, [](const List& row) {
    return std::all_of(row.begin() + 1, row.end(), std::mem_fn(&Value::is_null));
  });
  return table;
}

Paragraph dashboard_headline(const bench::Dashboard& dashboard) {
  const bench::Machine& baseline = dashboard.machines[dashboard.baseline];
  Paragraph headline{{}, Tone::kHeadline};
  for (const bench::Machine& machine : dashboard.machines) {
    if (&machine == &baseline) continue;
    std::vector<double> logs;
    for (const bench::BenchRow& row : machine.run->rows) {
      if (const auto ratio = dashboard.ratio(row); ratio > 0) {
        logs.push_back(std::log(ratio.value()));
      }
    }
    if (logs.empty()) {
      headline.lines.push_back(
          fmt::format("{} and {} have no timed row in common", machine.name, baseline.name));
      continue;
    }
    const auto [least, most] = std::ranges::minmax(logs);
    headline.lines.push_back(fmt::format(
        "{} takes {:.3g}x the time of {} (geometric mean of {}, from {:.3g}x to {:.3g}x)",
        machine.name, std::exp(mean(logs).value()), baseline.name, count_of(logs.size(), "row"),
        std::exp(least), std::exp(most)));
  }
  if (headline.lines.empty()) {
    headline.lines.push_back(target_label(baseline.run->target) + ": " +
                             status_counts(*baseline.run));
  }
  return headline;
}

Object dashboard_data(const bench::Dashboard& dashboard) {
  List rows;
  List environments;
  for (const bench::Machine& machine : dashboard.machines) {
    const bench::BenchRun& run = *machine.run;
    for (const bench::BenchRow& row : run.rows) {
      Object data{{"name", machine.name}, {"ratio", dashboard.ratio(row)}};
      append(data, bench::row_data(row, run));
      const Comparison* comparison = dashboard.comparison_of(row);
      const bool is_judged =
          comparison != nullptr && &machine != &dashboard.machines[dashboard.baseline];
      data.push_back({"verdict", is_judged ? Value(name_of(comparison->verdict)) : Value()});
      rows.emplace_back(std::move(data));
    }
    Object data{{"name", machine.name}};
    append(data, bench::target_data(run.target));
    append(data, {{"host", null_if_empty(run.environment.host)},
                  {"torch", value_in(run.environment.versions, "torch")},
                  {"laptime_version", run.version},
                  {"commit", null_if_empty(run.environment.commit)},
                  {"started", run.started},
                  {"command_line", null_if_empty(run.command)},
                  {"ceilings", bench::ceilings_data(run)}});
    environments.emplace_back(std::move(data));
  }
  return {{"command", "compare"},
          {"baseline", dashboard.machines[dashboard.baseline].name},
          {"environments", std::move(environments)},
          {"rows", std::move(rows)},
          {"comparability", differences_data(dashboard.comparability)}};
}

}  // namespace

Report bench_report(const std::shared_ptr<const bench::BenchRun>& run, const ViewOptions& options) {
  const bench::Dashboard alone{{{"", run}}};
  Report report{bench::bench_run_data(*run), "rows", {}, run->warnings};
  report.blocks.emplace_back(Paragraph{{target_label(run->target) + ": " + status_counts(*run)},
                                       run->failed() ? Tone::kBad : Tone::kHeadline});
  Paragraph summary{overhead_sentences(alone)};
  if (const std::string text = ceilings_text(run->ceilings); !text.empty()) {
    summary.lines.push_back("Measured ceilings: " + text + ".");
  }
  report.show(std::move(summary));
  add_bench_body(alone, options, report);
  return report;
}

Report dashboard_report(const bench::Dashboard& dashboard, const ViewOptions& options) {
  Report report{dashboard_data(dashboard), "rows", {dashboard_headline(dashboard)}};
  report.show(Paragraph{overhead_sentences(dashboard)});
  Table notes{"Comparability", {{""}, {"", Unit::kProse}}};
  for (const RunDifference& note : dashboard.comparability) {
    notes.rows.push_back({severity_word(note.severity), note.message + "."});
  }
  add_bench_table(std::move(notes), options, report);
  report.blocks.emplace_back(environment_matrix(dashboard));
  add_bench_body(dashboard, options, report);
  Table commands{"Commands", {{"machine"}, {"command", Unit::kProse}}};
  for (const bench::Machine& machine : dashboard.machines) {
    if (!machine.run->command.empty()) {
      commands.rows.push_back({machine.name, machine.run->command});
    }
  }
  add_bench_table(std::move(commands), options, report);
  return report;
}

}  // namespace laptime
