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

constexpr std::size_t kDefaultNotes = 10;
constexpr std::size_t kDefaultSentences = 6;
constexpr std::size_t kMostFigureColumns = 6;
constexpr std::size_t kWidestWorkload = 24;

/// Names that would crowd the tables are given once, and numbers stand for them.
bool are_numbered(const Ranking& ranking) {
  return std::ranges::any_of(ranking.groups, [](const RunGroup& group) {
    return display_width(printable(group.name)) > kWidestWorkload;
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
  using CellOf = std::function<Value(const Contender&)>;

  RunTable(const Ranking& ranking, std::string title)
      : table_{std::move(title), {{"workload", Unit::kText, true}, {"run"}}} {
    const bool numbered = are_numbered(ranking);
    for (const RunGroup& group : ranking.groups) {
      for (const std::size_t member : group.members) {
        const Contender& entry = *entries_.emplace_back(&ranking.entries[member]);
        const std::string workload = numbered ? std::to_string(entry.group + 1) : group.name;
        table_.rows.push_back({member == group.members[0] ? workload : "", entry.label()});
      }
    }
  }

  /// Unless it would be empty.
  void add(Column column, const CellOf& cell_of) {
    List cells;
    for (const Contender* entry : entries_) cells.push_back(cell_of(*entry));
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
  std::vector<const Contender*> entries_;
};

std::set<Metric> ranked_metrics(const Ranking& ranking) {
  std::set<Metric> metrics;
  // It is what a collective is known by.
  if (ranking.entries[0].result.value(Metric::kBandwidth)) metrics.insert(Metric::kBandwidth);
  for (const RunGroup& group : ranking.groups) {
    if (group.metric) metrics.insert(*group.metric);
  }
  return metrics;
}

Column column_in(const Ranking& ranking, Metric metric) {
  const bool one_item = std::ranges::all_of(
      ranking.groups, [&](const RunGroup& group) { return group.item == ranking.groups[0].item; });
  return metric == Metric::kItems && one_item
             ? Column{plural_item(ranking.groups[0].item) + "/s", Unit::kNumber}
             : metric_column(metric);
}

void add_standings(const Ranking& ranking, Report& report) {
  RunTable table(ranking, "");
  table.add({"status"}, [](const Contender& entry) {
    return entry.result.passed() ? Value() : Value(name_of(entry.result.status));
  });
  table.add({"devices", Unit::kNumber}, [](const Contender& entry) { return entry.devices; });
  for (const Metric metric : ranked_metrics(ranking)) {
    table.add(column_in(ranking, metric),
              [&](const Contender& entry) { return metric_cell(entry.result, metric); });
  }
  table.add({"speed-up", Unit::kNumber}, [&](const Contender& entry) {
    if (!entry.speedup) return Value();
    return Value(&entry == &ranking.entries[ranking.groups[entry.group].baseline]
                     ? "baseline"
                     : ratio_text(entry.speedup->ratio));
  });
  table.add({"95% interval", Unit::kNumber}, [](const Contender& entry) {
    if (!entry.speedup || !entry.speedup->interval) return Value();
    return Value(ratio_text(entry.speedup->interval->first) + " to " +
                 ratio_text(entry.speedup->interval->second));
  });
  table.add({"set-up"}, [](const Contender& entry) { return or_null(entry.setup); });
  std::move(table).show(report);
}

void add_yields(const Ranking& ranking, RunTable& table) {
  std::set<std::string> units;
  for (const RunGroup& group : ranking.groups) units.insert(group.unit);
  for (const std::string& unit : units) {
    const auto is_in = [&](const Contender& entry) {
      return ranking.groups[entry.group].unit == unit;
    };
    const auto figure = unit == "token" ? &Contender::per_device : &Contender::device_seconds;
    table.add({unit == "token" ? "tokens/s/device" : "device-s/" + unit, Unit::kNumber},
              [&](const Contender& entry) { return is_in(entry) ? entry.*figure : std::nullopt; });
    table.add({"J/" + unit, Unit::kNumber}, [&](const Contender& entry) {
      return entry.per_joule && is_in(entry) ? Value(1 / *entry.per_joule) : Value();
    });
  }
}

void add_costs(const Ranking& ranking, Report& report) {
  if (std::ranges::none_of(ranking.entries, [](const Contender& entry) {
        return entry.efficiency || entry.price || entry.per_joule;
      })) {
    return;
  }
  RunTable table(ranking, "For each device, dollar and joule");
  const auto group_of = [&](const Contender& entry) -> const RunGroup& {
    return ranking.groups[entry.group];
  };
  std::set<std::string> quoted;
  for (const RunGroup& group : ranking.groups) quoted.insert(cost_unit(ranking, group).words);
  add_yields(ranking, table);
  table.add({"efficiency", Unit::kPercent},
            [](const Contender& entry) { return entry.efficiency; });
  table.add({"$/hour", Unit::kNumber}, [](const Contender& entry) {
    return entry.price ? Value(dollars_text(*entry.price)) : Value();
  });
  for (const std::string& words : quoted) {
    table.add({"per " + words, Unit::kNumber}, [&](const Contender& entry) {
      const std::optional<double> cost = cost_of(ranking, entry);
      return cost && cost_unit(ranking, group_of(entry)).words == words ? Value(dollars_text(*cost))
                                                                        : Value();
    });
  }
  table.add({"Pareto"}, [](const Contender& entry) {
    return entry.on_front == true ? Value("front") : Value();
  });
  std::move(table).show(report);
}

void add_named(const Ranking& ranking, std::vector<NamedFigure> Run::*list, RunTable& table,
               std::size_t most) {
  const bool are_times = list == &Run::stages;
  std::set<std::string> seen;
  for (const Contender& first : ranking.entries) {
    for (const NamedFigure& named : first.result.*list) {
      if (table.added() >= most || !seen.insert(named.name).second) continue;
      table.add({shorten(printable(named.name), 22), are_times ? Unit::kTime : Unit::kNumber},
                [&](const Contender& entry) {
                  const auto found =
                      std::ranges::find(entry.result.*list, named.name, &NamedFigure::name);
                  if (found == (entry.result.*list).end()) return Value();
                  return are_times ? Value(to_nanos(found->figure.value * 1e9))
                                   : Value(found->figure.value);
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
              [&](const Contender& entry) { return metric_cell(entry.result, metric); });
  }
  add_named(ranking, &Run::others, table, most);
  std::move(table).show(report);
}

bool is_chart(const Block& block) {
  return std::holds_alternative<Chart>(block);
}

/// Those of `first`, and then those of `second` that it lacks.
Object united(Object first, const Object& second) {
  for (const Member& member : second) {
    if (find(first, member.key) == nullptr) first.push_back(member);
  }
  return first;
}

bool is_by_time_alone(const Ranking& ranking) {
  const RunGroup& group = ranking.groups[0];
  return ranking.groups.size() == 1 &&
         (!group.metric || group.metric == ranking.entries[group.baseline].result.headline) &&
         std::ranges::none_of(ranking.entries, &Contender::extrapolated);
}

}  // namespace

Report ranking_report(const Ranking& ranking, const ViewOptions& options) {
  Report report{ranking_data(ranking),
                "rows",
                {ranking_headline(ranking)},
                ranking.warnings,
                ranking_chart(ranking)};
  report.show(
      comparability_table(ranking, ranking.comparability, options.top.value_or(kDefaultNotes)));
  add_workloads(ranking, report);
  add_standings(ranking, report);
  std::vector<std::string> sentences =
      ratio_sentences(ranking, options.top.value_or(kDefaultSentences));
  std::ranges::move(cost_sentences(ranking), std::back_inserter(sentences));
  report.show(Paragraph{std::move(sentences)});
  std::ranges::move(ranking_charts(ranking, true), std::back_inserter(report.blocks));
  add_costs(ranking, report);
  add_other_figures(ranking, report, options.top.value_or(kMostFigureColumns));
  return report;
}

Report ranking_report(const Ranking& ranking, Report detailed, const ViewOptions& options) {
  Report general = ranking_report(ranking, options);
  const Value own(std::move(detailed.data));
  const Value common(std::move(general.data));
  const bool leads = is_by_time_alone(ranking);
  List rows;
  for (std::size_t i = 0; i < ranking.entries.size(); ++i) {
    const Object& with_details = members_of(items_of(at(own, "rows")).at(i));
    const Object& ranked = members_of(items_of(at(common, "rows")).at(i));
    rows.emplace_back(leads ? united(with_details, ranked) : united(ranked, with_details));
  }
  const List& said = items_of(at(own, "comparability"));
  std::vector<RunDifference> unsaid;
  std::ranges::copy_if(
      ranking.comparability, std::back_inserter(unsaid), [&](const RunDifference& note) {
        return note.severity == Severity::kBlocking ||
               std::ranges::none_of(
                   said, [&](const Value& one) { return text_of(at(one, "field")) == note.field; });
      });
  List notes = differences_data(unsaid);
  notes.insert(leads ? notes.begin() : notes.end(), said.begin(), said.end());
  general.data = united(
      united(
          {{"command", "compare"}, {"rows", std::move(rows)}, {"comparability", std::move(notes)}},
          members_of(own)),
      members_of(common));
  add_new(general.warnings, detailed.warnings);
  if (!leads) {
    std::ranges::copy_if(detailed.blocks, std::back_inserter(general.blocks), is_chart);
    general.show(Paragraph{{"`laptime diff A B` says why two of them differ."}});
    return general;
  }
  general.blocks = std::move(detailed.blocks);
  const auto own_charts = std::ranges::find_if(general.blocks, is_chart);
  const bool has_bars = own_charts != general.blocks.end() &&
                        std::holds_alternative<Bars>(std::get<Chart>(*own_charts).marks);
  const std::vector<Block> charts = ranking_charts(ranking, !has_bars);
  general.blocks.insert(std::find_if_not(own_charts, general.blocks.end(), is_chart),
                        charts.begin(), charts.end());
  std::erase_if(unsaid, [](const RunDifference& note) { return note.severity == Severity::kInfo; });
  if (!unsaid.empty()) {
    general.blocks.emplace(
        general.blocks.begin() + 1,
        comparability_table(ranking, unsaid, options.top.value_or(kDefaultNotes)));
  }
  if (std::ranges::any_of(ranking.entries, [](const Contender& entry) {
        return entry.per_dollar || entry.per_joule;
      })) {
    add_costs(ranking, general);
    general.show(Paragraph{cost_sentences(ranking)});
  }
  return general;
}

}  // namespace laptime
