#include "laptime/commands/bench/charts.h"

#include <functional>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/bench/tables.h"

namespace laptime {
namespace {

struct TimedRow {
  const bench::BenchRow* row;
  std::string machine;
  std::string label;
};

struct TimedOperation {
  std::string title;
  std::vector<TimedRow> rows;  // sorted so that the rows of one shape are adjacent
};

TimedOperation timed_rows(const bench::Dashboard& dashboard, const std::string& operation) {
  TimedOperation timed;
  std::vector<const bench::BenchRow*> rows;
  std::map<std::string, std::size_t> places;
  for (const bench::Machine& machine : dashboard.machines) {
    for (const bench::BenchRow& row : machine.run->rows) {
      if (row.operation != operation || !(row.latency() > 0) || row.shares_device) continue;
      timed.rows.push_back(
          {rows.emplace_back(&row), dashboard.machines.size() > 1 ? machine.name : ""});
      places.emplace(row.point.text(), places.size());
    }
  }
  if (rows.empty()) return timed;
  std::ranges::stable_sort(timed.rows, {}, [&](const TimedRow& one) {
    return std::pair(places.at(one.row->point.text()), one.row->label());
  });
  const ShapeColumns shapes(rows);
  timed.title = shapes.title(operation);
  for (TimedRow& one : timed.rows) {
    std::vector<std::string> words{one.row->label(), shapes.words(one.row->point), one.machine};
    std::erase(words, "");
    one.label = join(words, ", ");
  }
  return timed;
}

/// Draws the first kind of rate that all the rows have.
Panel rate_panel(const TimedOperation& timed) {
  using bench::BenchRow;
  using RateOf = std::function<std::optional<double>(const BenchRow&)>;
  const std::vector<std::pair<const char*, RateOf>> rates{
      {"bus GB/s", [](const BenchRow& row) { return row.rate(row.work.bus_bytes); }},
      {"tokens/s", &BenchRow::tokens_per_second},
      {"TFLOP/s", &BenchRow::tflops},
      {"GB/s", [](const BenchRow& row) { return row.rate(row.work.bytes); }},
      {"calls/s", [](const BenchRow& row) { return row.rate(1e9); }}};
  const auto chosen = std::find_if(rates.begin(), rates.end() - 1, [&](const auto& rate) {
    return std::ranges::all_of(timed.rows, [&](auto& one) { return rate.second(*one.row) > 0; });
  });
  Panel panel{timed.title, {chosen->first}};
  for (const TimedRow& one : timed.rows) {
    const double rate = chosen->second(*one.row).value_or(0);
    panel.bars.push_back(
        {.label = one.label,
         .value = rate,
         .note = cell_text(count_cell(rate), Unit::kNumber) + " " + chosen->first});
  }
  return panel;
}

Panel spread_panel(const TimedOperation& timed) {
  Panel panel{timed.title, {"time of a cold call, as a share of its median", Unit::kPercent}};
  for (const TimedRow& one : timed.rows) {
    const bench::RowTimes& times = one.row->times.value();
    panel.bars.push_back({.label = one.label,
                          .value = times.p95 / times.median,
                          .parts = {times.least / times.median, 1, times.p95 / times.median},
                          .note = format_time(to_nanos(times.median)) + ", P95 " +
                                  format_time(to_nanos(times.p95))});
  }
  return panel;
}

}  // namespace

void add_bench_charts(const bench::Dashboard& dashboard, Report& report) {
  Bars rates;
  Bars spreads{{{"up to the fastest", Hue::kBlue},
                {"up to the median", Hue::kSky},
                {"up to P95", Hue::kOrange}},
               {},
               true};
  for (const std::string& operation : operations_in(dashboard)) {
    const TimedOperation timed = timed_rows(dashboard, operation);
    if (timed.rows.empty()) continue;
    rates.panels.push_back(rate_panel(timed));
    spreads.panels.push_back(spread_panel(timed));
  }
  if (rates.panels.empty()) return;
  report.show(Chart{"Throughput; longer is better", std::move(rates)});
  report.show(Chart{"How latency is distributed", std::move(spreads)});
}

}  // namespace laptime
