#include "laptime/commands/history/report.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/history/changes.h"
#include "laptime/commands/history/charts.h"
#include "laptime/commands/views/verdict.h"

namespace laptime {
namespace {

constexpr std::size_t kDefaultTopSeries = 12;
// A page of a benchmark's hundred rows has the charts of those that changed, and of the first few.
constexpr std::size_t kMaxChartsOfSteadySeries = 8;

std::optional<double> known_noise(const HistorySeries& series) {
  if (series.runs.size() < kMinRunsForChange) return std::nullopt;
  return series.noise;
}

Paragraph history_headline(const std::vector<HistorySeries>& all) {
  std::size_t runs = 0;
  std::size_t longest = 0;
  std::size_t changes = 0;
  for (const HistorySeries& series : all) {
    runs += series.runs.size();
    longest = std::max(longest, series.runs.size());
    changes += series.changes.size();
  }
  std::string scope = count_of(runs, "run");
  if (all.size() > 1) scope += fmt::format(" of {} series", all.size());
  std::string text = fmt::format(
      "{} in {}", changes == 0 ? "No lasting change" : count_of(changes, "lasting change"), scope);
  if (longest < kMinRunsForChange) {
    text = fmt::format("Too few runs to show a change: {}, and a series needs {}", scope,
                       kMinRunsForChange);
  } else if (all.size() == 1) {
    text += ": ";
    if (changes > 0) text += level_text(all[0], all[0].levels.front()) + " at first, and now ";
    text += level_text(all[0], all[0].levels.back());
  }
  return {{text}, Tone::kHeadline};
}

/// The last runs may be the start of a change.
std::optional<std::string> last_runs_sentence(const HistorySeries& series) {
  if (!series.outliers.back() || !known_noise(series)) return std::nullopt;
  const StoredRun& last = *series.runs.back();
  const double ratio = std::exp(log_cost(last.summary, series.metric) - series.levels.back());
  return fmt::format("The last run, {}, is {}; it takes three to tell whether that lasts.",
                     printable(last.name), size_of_change(ratio));
}

Paragraph history_notes(const History& history, const std::vector<HistorySeries>& all) {
  constexpr std::array kOrders{
      "the order of their commits",
      "the order in which they began, since git does not know their commits here",
      "the order given"};
  Paragraph notes{
      {fmt::format("Runs are in {}.", kOrders.at(static_cast<std::size_t>(history.order())))}};
  if (all.size() == 1 && known_noise(all[0])) {
    notes.lines[0] += fmt::format(" Noise is {} between them", format_percent(all[0].noise));
    const auto outliers = std::ranges::count(all[0].outliers, true);
    notes.lines[0] +=
        outliers == 0 ? "." : fmt::format(", without {}.", count_of(outliers, "outlier"));
  }
  std::size_t on_branches = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    on_branches += history.groups()[i].size() - all[i].runs.size();
    if (const auto text = last_runs_sentence(all[i])) notes.lines.push_back(*text);
  }
  if (on_branches > 0) {
    notes.lines.push_back(
        fmt::format("That leaves out {} on other branches.", count_of(on_branches, "run")));
  }
  return notes;
}

Table series_table(const std::vector<HistorySeries>& all, std::optional<std::size_t> top) {
  Table table{"Series",
              {{"runs", Unit::kNumber},
               {"changes", Unit::kNumber},
               {"noise", Unit::kPercent},
               {"now"},
               {"series"}}};
  if (all.size() == 1) return table;
  std::vector<const HistorySeries*> sorted;
  sorted.reserve(all.size());
  for (const HistorySeries& series : all) sorted.push_back(&series);
  std::stable_partition(sorted.begin(), sorted.end(),
                        [](const HistorySeries* series) { return !series->changes.empty(); });
  for (const HistorySeries* series : sorted) {
    table.rows.push_back({series->runs.size(), series->changes.size(), known_noise(*series),
                          level_text(*series, series->levels.back()), series->name});
  }
  keep_top(table, top.value_or(kDefaultTopSeries), {});
  return table;
}

List history_runs_data(const History& history, const std::vector<HistorySeries>& all) {
  std::map<const StoredRun*, std::pair<const HistorySeries*, std::size_t>> places;
  for (const HistorySeries& series : all) {
    for (std::size_t i = 0; i < series.runs.size(); ++i) places[series.runs[i]] = {&series, i};
  }
  List rows;
  for (const StoredRun& run : history.runs()) {
    std::optional<double> time = run.summary.value(Metric::kTime);
    if (time) *time *= 1e9;
    Object row{{"name", run.name},
               {"commit", null_if_empty(run.commit)},
               {"step_ns", time_cell(time)},
               {"started", null_if_empty(run.started)},
               {"counted", places.contains(&run)}};
    if (const auto found = places.find(&run); found != places.end()) {
      const auto& [series, i] = found->second;
      append(row, {{"series", null_if_empty(series->name)},
                   {"value", run.summary.value(series->metric)},
                   {"level", figure_of_cost(series->levels[i], series->metric)},
                   {"outlier", static_cast<bool>(series->outliers[i])}});
    } else {
      append(row,
             {{"series", Value()}, {"value", Value()}, {"level", Value()}, {"outlier", Value()}});
    }
    rows.emplace_back(std::move(row));
  }
  return rows;
}

List series_data(const std::vector<HistorySeries>& all) {
  List rows;
  for (const HistorySeries& series : all) {
    rows.emplace_back(Object{{"name", null_if_empty(series.name)},
                             {"metric", name_of(series.metric)},
                             {"runs", series.runs.size()},
                             {"noise", known_noise(series)},
                             {"level", figure_of_cost(series.levels.back(), series.metric)}});
  }
  return rows;
}

}  // namespace

Report history_report(const History& history, const std::vector<HistorySeries>& all,
                      const CompareOptions& options, const ViewOptions& view) {
  Report report{
      .main_table = "changes", .blocks = {history_headline(all)}, .warnings = history.warnings()};
  report.show(history_notes(history, all));
  List changes;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const HistorySeries& series = all[i];
    if (view.with_page && (!series.changes.empty() || i < kMaxChartsOfSteadySeries)) {
      report.show(series_chart(series));
      report.show(categories_chart(series));
    }
    Table table{series.name, {{""}, {"", Unit::kProse}}};
    std::vector<Fold> diffs;
    for (const HistoryChange& change : series.changes) {
      ChangeView shown =
          view_of_change(change, series, history.graph(), options, view, report.warnings);
      table.rows.push_back({shown.size, shown.place});
      for (const std::string& detail : shown.details) table.rows.push_back({{}, detail});
      if (shown.diff && view.with_page) {
        diffs.push_back({"The diff: " + shown.size + " " + shown.place, shown.diff});
      }
      changes.emplace_back(std::move(shown.data));
    }
    report.show(std::move(table));
    report.blocks.insert(report.blocks.end(), diffs.begin(), diffs.end());
  }
  report.show(series_table(all, view.top));
  report.data = {{"command", "history"},
                 {"order", name_of(history.order())},
                 {"series", series_data(all)},
                 {"changes", std::move(changes)},
                 {"runs", history_runs_data(history, all)}};
  return report;
}

}  // namespace laptime
