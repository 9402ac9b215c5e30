#include "laptime/commands/compare/ranking_report.h"

#include <functional>
#include <set>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/ranking_chart.h"
#include "laptime/commands/compare/ranking_data.h"
#include "laptime/commands/compare/ranking_summary.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/views/causes.h"

namespace laptime {
namespace {

constexpr std::size_t kDefaultSentences = 6;
constexpr std::size_t kMaxFigureColumns = 6;
// Wider names would push the figures off a screen.
constexpr std::size_t kMaxWorkloadWidth = 24;
constexpr std::size_t kMaxHeadingWidth = 22;

/// Names that would crowd the tables are given once, and numbers stand for them.
bool are_numbered(const Ranking& ranking) {
  return std::ranges::any_of(ranking.groups, [](const RunGroup& group) {
    return display_width(printable(group.name)) > kMaxWorkloadWidth;
  });
}

void add_workloads(const Ranking& ranking, Report& report) {
  if (!are_numbered(ranking)) return;
  Table table{"Workloads", {{""}, {"", Unit::kProse}}};
  for (const RunGroup& group : ranking.groups) {
    table.rows.push_back({std::to_string(table.rows.size() + 1), group.name});
  }
  report.blocks.emplace_back(std::move(table));
}

/// A table with a row for each run, in the order of the groups.
class RunTable {
 public:
  using CellOf = std::function<Value(const RankedRun&)>;

  RunTable(const Ranking& ranking, std::string title)
      : table_{std::move(title), {{"workload", Unit::kText, true}, {"run"}}} {
    const bool numbered = are_numbered(ranking);
    for (const RunGroup& group : ranking.groups) {
      for (const std::size_t member : group.members) {
        const RankedRun& entry = *entries_.emplace_back(&ranking.entries[member]);
        const std::string workload = numbered ? std::to_string(entry.group + 1) : group.name;
        table_.rows.push_back({member == group.members[0] ? workload : "", entry.label()});
      }
    }
  }

  /// Adds a column, unless it would be empty.
  void add(Column column, const CellOf& cell_of) {
    List cells;
    for (const RankedRun* entry : entries_) cells.push_back(cell_of(*entry));
    if (std::ranges::all_of(cells, &Value::is_null)) return;
    table_.columns.push_back(std::move(column));
    for (std::size_t i = 0; i < cells.size(); ++i) table_.rows[i].push_back(std::move(cells[i]));
  }

  [[nodiscard]] std::size_t added() const { return table_.columns.size() - 2; }

  void show(Report& report) && {
    if (added() == 0) return;
    drop_empty_columns(table_);
    report.blocks.emplace_back(std::move(table_));
  }

 private:
  Table table_;
  std::vector<const RankedRun*> entries_;
};

std::set<Metric> ranked_metrics(const Ranking& ranking) {
  std::set<Metric> metrics;
  // Collectives are quoted by their bandwidth, whatever they are ranked by.
  if (ranking.entries[0].run.value(Metric::kBandwidth)) metrics.insert(Metric::kBandwidth);
  for (const RunGroup& group : ranking.groups) {
    if (group.metric) metrics.insert(*group.metric);
  }
  return metrics;
}

Column column_in(const Ranking& ranking, Metric metric) {
  const bool one_item = std::ranges::all_of(
      ranking.groups, [&](const RunGroup& group) { return group.item == ranking.groups[0].item; });
  if (metric != Metric::kItems || !one_item) return metric_column(metric);
  return {plural_item(ranking.groups[0].item) + "/s", Unit::kNumber};
}

void add_standings(const Ranking& ranking, Report& report) {
  RunTable table(ranking, "");
  table.add({"status"}, [](const RankedRun& entry) {
    return entry.run.passed() ? Value() : Value(name_of(entry.run.status));
  });
  table.add({"devices", Unit::kNumber}, [](const RankedRun& entry) { return entry.devices; });
  for (const Metric metric : ranked_metrics(ranking)) {
    table.add(column_in(ranking, metric),
              [&](const RankedRun& entry) { return metric_cell(entry.run, metric); });
  }
  table.add({"speed-up", Unit::kNumber}, [&](const RankedRun& entry) {
    // A baseline that nothing is set against is not marked as one.
    return entry.speedup ? speedup_cell(ranking, entry) : Value();
  });
  table.add({"95% interval", Unit::kNumber}, [&](const RankedRun& entry) {
    const std::optional<RatioInterval> interval = speedup_interval(ranking, entry);
    if (!interval) return Value();
    return Value(ratio_text(interval->low) + " to " + ratio_text(interval->high));
  });
  table.add({"set-up"}, [](const RankedRun& entry) { return null_if_empty(entry.setup); });
  std::move(table).show(report);
}

void add_yields(const Ranking& ranking, RunTable& table) {
  std::set<std::string> units;
  for (const RunGroup& group : ranking.groups) units.insert(group.unit);
  for (const std::string& unit : units) {
    const auto is_in = [&](const RankedRun& entry) {
      return ranking.groups[entry.group].unit == unit;
    };
    if (unit == "token") {
      table.add({"tokens/s/device", Unit::kNumber}, [&](const RankedRun& entry) {
        return is_in(entry) ? entry.per_device : std::nullopt;
      });
    } else {
      table.add({"device-s/" + unit, Unit::kNumber}, [&](const RankedRun& entry) {
        return is_in(entry) ? entry.device_seconds : std::nullopt;
      });
    }
    table.add({"J/" + unit, Unit::kNumber}, [&](const RankedRun& entry) {
      return entry.per_joule && is_in(entry) ? Value(1 / *entry.per_joule) : Value();
    });
  }
}

void add_costs(const Ranking& ranking, Report& report) {
  if (std::ranges::none_of(ranking.entries, [](const RankedRun& entry) {
        return entry.efficiency || entry.price || entry.per_joule;
      })) {
    return;
  }
  RunTable table(ranking, "For each device, dollar and joule");
  std::set<std::string> quoted;
  for (const RunGroup& group : ranking.groups) quoted.insert(cost_unit(ranking, group).words);
  add_yields(ranking, table);
  table.add({"efficiency", Unit::kPercent},
            [](const RankedRun& entry) { return entry.efficiency; });
  table.add({"$/hour", Unit::kNumber}, [](const RankedRun& entry) {
    return entry.price ? Value(dollars_text(*entry.price)) : Value();
  });
  for (const std::string& words : quoted) {
    table.add({"per " + words, Unit::kNumber}, [&](const RankedRun& entry) {
      const std::optional<double> cost = cost_of(ranking, entry);
      if (!cost || cost_unit(ranking, ranking.groups[entry.group]).words != words) return Value();
      return Value(dollars_text(*cost));
    });
  }
  table.add({"Pareto"}, [](const RankedRun& entry) {
    return entry.on_front == true ? Value("front") : Value();
  });
  std::move(table).show(report);
}

void add_named(const Ranking& ranking, std::vector<NamedFigure> Run::*list, RunTable& table,
               std::size_t most) {
  const bool are_times = list == &Run::stages;
  std::set<std::string> seen;
  for (const RankedRun& first : ranking.entries) {
    for (const NamedFigure& named : first.run.*list) {
      if (table.added() >= most || !seen.insert(named.name).second) continue;
      const Column column{shorten(printable(named.name), kMaxHeadingWidth),
                          are_times ? Unit::kTime : Unit::kNumber};
      table.add(column, [&](const RankedRun& entry) {
        const auto found = std::ranges::find(entry.run.*list, named.name, &NamedFigure::name);
        if (found == (entry.run.*list).end()) return Value();
        if (are_times) return Value(to_nanos(found->figure.value * 1e9));
        return Value(found->figure.value);
      });
    }
  }
}

void add_other_figures(const Ranking& ranking, Report& report, std::size_t most) {
  using enum Metric;
  RunTable stages(ranking, "Stages");
  add_named(ranking, &Run::stages, stages, most);
  std::move(stages).show(report);
  RunTable table(ranking, "Other figures");
  const std::set<Metric> shown = ranked_metrics(ranking);
  for (const Metric metric : {kGoodput, kTime, kTtft, kTpot, kP99Time, kP99Ttft, kP99Tpot, kTokens,
                              kItems, kTflops, kBandwidth, kMemory, kPower, kTotalTokens,
                              kMedianTime, kP95Time, kMedianTtft, kMedianTpot, kItl}) {
    if (shown.contains(metric) || table.added() >= most) continue;
    table.add(column_in(ranking, metric),
              [&](const RankedRun& entry) { return metric_cell(entry.run, metric); });
  }
  add_named(ranking, &Run::others, table, most);
  std::move(table).show(report);
}

bool is_chart(const Block& block) {
  return std::holds_alternative<Chart>(block);
}

void add_detailed_data(const RankingDetails& details, Report& report) {
  const Value common(std::move(report.data));
  List rows;
  for (const Value& ranked : items_of(at(common, "rows"))) {
    rows.emplace_back(united(details.rows.at(rows.size()), members_of(ranked)));
  }
  report.data = {{"command", "compare"}, {"rows", std::move(rows)}};
  report.data = united(united(report.data, details.report.data), members_of(common));
}

bool is_by_time_alone(const Ranking& ranking) {
  const RunGroup& group = ranking.groups[0];
  return ranking.groups.size() == 1 &&
         (!group.metric || group.metric == ranking.entries[group.baseline].run.headline) &&
         std::ranges::none_of(ranking.entries, &RankedRun::extrapolated);
}

}  // namespace

Report ranking_report(const Ranking& ranking, const ViewOptions& options) {
  Report report{ranking_data(ranking),
                "rows",
                {ranking_headline(ranking)},
                ranking.warnings,
                ranking_chart(ranking)};
  report.show(comparability_table(ranking.comparability, facts_in_tables(ranking), options.top));
  add_workloads(ranking, report);
  add_standings(ranking, report);
  std::vector<std::string> sentences =
      ratio_sentences(ranking, options.top.value_or(kDefaultSentences));
  std::ranges::move(cost_sentences(ranking), std::back_inserter(sentences));
  report.show(Paragraph{std::move(sentences)});
  std::ranges::move(ranking_charts(ranking, true), std::back_inserter(report.blocks));
  add_costs(ranking, report);
  add_other_figures(ranking, report, options.top.value_or(kMaxFigureColumns));
  return report;
}

Report ranking_report(const Ranking& ranking, RankingDetails details, const ViewOptions& options) {
  Report report = ranking_report(ranking, options);
  add_detailed_data(details, report);
  add_new_warnings(report.warnings, details.report.warnings);
  if (!is_by_time_alone(ranking)) {
    std::ranges::copy_if(details.report.blocks, std::back_inserter(report.blocks), is_chart);
    report.show(Paragraph{{"`laptime diff A B` says why two of them differ."}});
    return report;
  }
  report.blocks = std::move(details.report.blocks);
  const auto own_charts = std::ranges::find_if(report.blocks, is_chart);
  const bool has_bars = own_charts != report.blocks.end() &&
                        std::holds_alternative<Bars>(std::get<Chart>(*own_charts).marks);
  const std::vector<Block> charts = ranking_charts(ranking, !has_bars);
  report.blocks.insert(std::find_if_not(own_charts, report.blocks.end(), is_chart), charts.begin(),
                       charts.end());
  if (std::ranges::any_of(ranking.entries, [](const RankedRun& entry) {
        return entry.per_dollar || entry.per_joule;
      })) {
    add_costs(ranking, report);
    report.show(Paragraph{cost_sentences(ranking)});
  }
  return report;
}

}  // namespace laptime
