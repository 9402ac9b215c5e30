#include "laptime/commands/bench/overheads.h"

#include <fmt/format.h>

#include <utility>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/bench/tables.h"

namespace laptime {
namespace {

struct MachineOverhead : bench::Overhead {
  std::string machine;  // empty if there is only one
};

/// Sorted so that the overheads of one point are adjacent.
std::vector<MachineOverhead> all_overheads(const bench::Dashboard& dashboard) {
  std::vector<MachineOverhead> all;
  std::map<std::string, std::size_t> places;
  for (const bench::Machine& machine : dashboard.machines) {
    for (const bench::Overhead& overhead : bench::overheads_of(*machine.run)) {
      all.push_back({overhead, dashboard.machines.size() > 1 ? machine.name : ""});
      places.emplace(overhead.ordinary->point.text(), places.size());
    }
  }
  std::ranges::stable_sort(
      all, {}, [&](const MachineOverhead& one) { return places.at(one.ordinary->point.text()); });
  return all;
}

std::vector<const bench::BenchRow*> ordinary_rows(const std::vector<MachineOverhead>& some) {
  std::vector<const bench::BenchRow*> rows(some.size());
  std::ranges::transform(some, rows.begin(), &MachineOverhead::ordinary);
  return rows;
}

Value both_paths(std::optional<double> ordinary, std::optional<double> deterministic,
                 const auto& write) {
  if (!ordinary || !deterministic) return {};
  return write(*ordinary) + " / " + write(*deterministic);
}

Table overhead_table(const std::string& subject, const std::vector<MachineOverhead>& some) {
  const ShapeColumns shapes(ordinary_rows(some));
  Table table{shapes.title(subject)};
  shapes.add_headings(table.columns);
  table.columns.insert(table.columns.end(), {{"machine"},
                                             {"ordinary", Unit::kTime},
                                             {"deterministic", Unit::kTime},
                                             {"ratio", Unit::kNumber},
                                             {"mismatches", Unit::kNumber},
                                             {"error", Unit::kNumber}});
  for (const MachineOverhead& one : some) {
    const bench::Check& ordinary = one.ordinary->check;
    const bench::Check& deterministic = one.deterministic->check;
    List& cells = table.rows.emplace_back();
    shapes.add_cells(one.ordinary->point, cells);
    cells.insert(
        cells.end(),
        {null_if_empty(one.machine), latency_cell(*one.ordinary), latency_cell(*one.deterministic),
         one.ordinary->shares_device ? Value("shared") : ratio_cell(one.ratio()),
         both_paths(ordinary.mismatches.total(), deterministic.mismatches.total(),
                    [](double count) { return fmt::format("{:.0f}", count); }),
         both_paths(ordinary.error, deterministic.error,
                    [](double error) { return fmt::format("{:.2f}%", 100 * error); })});
  }
  return table;
}

std::optional<Chart> overhead_chart(std::vector<MachineOverhead> some) {
  std::erase_if(some, [](const MachineOverhead& one) { return !one.ratio(); });
  if (some.empty()) return std::nullopt;
  const ShapeColumns shapes(ordinary_rows(some));
  Bars bars;
  std::string last;
  for (const MachineOverhead& one : some) {
    List cells;
    shapes.add_cells(one.ordinary->point, cells);
    if (const std::string shape = one.ordinary->point.text(); std::exchange(last, shape) != shape) {
      bars.panels.push_back({join(texts_of(cells), " "), {"time of a call", Unit::kTime}});
    }
    const std::string prefix = one.machine.empty() ? "" : one.machine + " ";
    for (const bench::BenchRow* row : {one.ordinary, one.deterministic}) {
      bars.panels.back().bars.push_back({.label = prefix + row->path,
                                         .value = row->latency().value(),
                                         .note = format_time(to_nanos(row->latency().value()))});
    }
  }
  return Chart{shapes.title("The FFN across ranks"), std::move(bars)};
}

std::string cost_phrase(const std::vector<bench::Overhead>& overheads, bool across_ranks) {
  std::vector<double> ratios;
  for (const bench::Overhead& overhead : overheads) {
    const std::optional<double> ratio = overhead.ratio();
    if (ratio && (overhead.ordinary->ranks() > 1) == across_ranks) ratios.push_back(*ratio);
  }
  if (ratios.empty()) return "";
  const auto [lowest, highest] = std::ranges::minmax(ratios);
  std::string range = fmt::format("{:.2f}", highest);
  if (ratios.size() > 1) range = fmt::format("{:.2f} to {}", lowest, range);
  return fmt::format(" {} it takes {} times the ordinary path's time.",
                     across_ranks ? "Across ranks" : "On one device", range);
}

}  // namespace

List overheads_data(const bench::Dashboard& dashboard) {
  List rows;
  for (const MachineOverhead& one : all_overheads(dashboard)) {
    Object row = one.ordinary->point.values;
    if (!one.machine.empty()) row.insert(row.begin(), {"name", one.machine});
    for (const bench::BenchRow* path : {one.ordinary, one.deterministic}) {
      append(row, {{path->path + "_ns", time_cell(path->latency())},
                   {path->path + "_mismatches", integer_if_whole(path->check.mismatches.total())},
                   {path->path + "_error", path->check.error}});
    }
    append(row, {{"ratio", one.ratio()}, {"shared_device", one.ordinary->shares_device}});
    rows.emplace_back(std::move(row));
  }
  return rows;
}

std::optional<Chart> overhead_ratios_chart(const bench::Dashboard& dashboard) {
  std::vector<MachineOverhead> all = all_overheads(dashboard);
  std::erase_if(all, [](const MachineOverhead& one) { return !one.ratio(); });
  if (all.empty()) return std::nullopt;
  const ShapeColumns shapes(ordinary_rows(all));
  Panel panel{shapes.title("ffn"),
              {"deterministic time, as a share of the ordinary", Unit::kPercent}};
  for (const MachineOverhead& one : all) {
    std::vector<std::string> words{shapes.words(one.ordinary->point), one.machine};
    std::erase(words, "");
    const double ratio = one.ratio().value();
    panel.bars.push_back({.label = words.empty() ? "ffn" : join(words, ", "),
                          .value = ratio,
                          .parts = {std::min(ratio, 1.0), std::max(ratio - 1, 0.0)},
                          .note = text_of(ratio_cell(ratio))});
  }
  return Chart{"What determinism costs",
               Bars{{{"within the ordinary path's time", Hue::kBlue}, {"overhead", Hue::kOrange}},
                    {std::move(panel)}}};
}

std::vector<std::string> overhead_sentences(const bench::Dashboard& dashboard) {
  std::vector<std::string> lines;
  for (const bench::Machine& machine : dashboard.machines) {
    const std::vector<bench::Overhead> overheads = bench::overheads_of(*machine.run);
    std::size_t checked = 0;
    std::size_t deterministic_differ = 0;
    std::size_t ordinary_differ = 0;
    for (const bench::Overhead& one : overheads) {
      const std::optional<double> mismatches = one.deterministic->check.mismatches.total();
      if (mismatches >= 0) ++checked;
      if (mismatches >= 1) ++deterministic_differ;
      if (one.ordinary->check.mismatches.total() >= 1) ++ordinary_differ;
    }
    if (checked == 0) continue;
    lines.push_back(fmt::format(
        "{} deterministic FFN's bits differ in {} of {}, and the ordinary one's in {}.{}{}",
        dashboard.machines.size() > 1 ? machine.name + ": the" : "The", deterministic_differ,
        count_of(checked, "case"), ordinary_differ, cost_phrase(overheads, false),
        cost_phrase(overheads, true)));
  }
  return lines;
}

void add_overheads(const bench::Dashboard& dashboard, const ViewOptions& options, Report& report) {
  std::vector<MachineOverhead> alone;
  std::vector<MachineOverhead> across;
  for (const MachineOverhead& one : all_overheads(dashboard)) {
    if (one.ordinary->ranks() > 1) {
      across.push_back(one);
    } else {
      alone.push_back(one);
    }
  }
  if (alone.empty() && across.empty()) return;
  add_bench_table(overhead_table("ffn on one device", alone), options, report);
  add_bench_table(overhead_table("ffn across ranks", across), options, report);
  report.blocks.emplace_back(
      Paragraph{{"Mismatches and errors are ordinary / deterministic. A mismatch is an element "
                 "whose bits change with the layout, a repeat, "
                 "training or the batch. The error is relative L2, against fp64."}});
  report.figure = overhead_chart(std::move(across));
}

}  // namespace laptime
