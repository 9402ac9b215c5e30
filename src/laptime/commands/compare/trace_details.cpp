#include "laptime/commands/compare/trace_details.h"

#include <fmt/format.h>

#include <set>

#include "laptime/analysis/job/topology.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/ranking_words.h"
#include "laptime/commands/compare/trace_charts.h"
#include "laptime/commands/compare/trace_summary.h"
#include "laptime/commands/compare/traced_runs.h"
#include "laptime/commands/diff/summary.h"
#include "laptime/commands/views/causes.h"
#include "laptime/commands/views/cross_rank_blocks.h"
#include "laptime/commands/views/cross_rank_data.h"

namespace laptime {
namespace {

constexpr std::size_t kDefaultStages = 5;
constexpr std::size_t kDefaultCollectives = 3;  // of each run

List stage_times_data(const Job& job) {
  List rows;
  for (const auto& [name, stage] : longest_stages(job)) {
    rows.emplace_back(Object{{"name", name}, {"ns", stage.time}});
  }
  return rows;
}

Object traced_entry_data(const TracedEntry& run, bool is_baseline) {
  const Job& job = run.job;
  Object row{{"name", run.name},
             {"path", job.name},
             {"baseline", is_baseline},
             {"devices", run.devices},
             {"device", null_if_empty(join(device_names(job), ", "))},
             {"topology", null_if_empty(topology_text(job.cross_rank.topology))},
             {"steps", job.samples.size()},
             {"step_ns", job.ledger.step}};
  append(row, breakdown_data(breakdown(job.ledger)));
  append(row, {{"work_ratio", run.work},
               {"device_seconds", run.device_seconds()},
               {"delta_ns", run.diff ? Value(run.diff->judgement.mean_delta()) : Value()},
               {"what_if", what_if_data(job)},
               {"stages", stage_times_data(job)},
               {"stragglers", stragglers_data(job)},
               {"causes", run.diff ? causes_data(*run.diff, false) : List{}}});
  return row;
}

class TraceDetailsView {
 public:
  TraceDetailsView(const TracedRanking& traced, const ViewOptions& options)
      : traced_(traced), runs_(traced.rows), top_(options.top) {}

  RankingDetails build() && {
    add_data();
    report_.blocks.emplace_back(traced_headline(traced_));
    add_standings();
    report_.show(traced_conclusions(traced_));
    report_.show(breakdown_chart(traced_));
    report_.show(stages_chart(traced_));
    add_breakdowns();
    add_stages();
    add_traffic();
    for (const TracedEntry& run : runs_) {
      if (!run.diff) continue;
      add_causes(*run.diff);
      add_new_warnings(report_.warnings, run.diff->warnings);
    }
    add_method();
    return {std::move(rows_), std::move(report_)};
  }

 private:
  [[nodiscard]] const TracedEntry& baseline() const { return runs_[traced_.ranking.baseline]; }

  void add_data() {
    List stages;
    List collectives;
    for (const TracedEntry& run : runs_) {
      rows_.push_back(traced_entry_data(run, traced_.ranking.is_baseline(run.ranked)));
      for (const auto& [name, stage] : longest_stages(run.job)) {
        stages.emplace_back(Object{{"run", run.name}, {"name", name}, {"ns", stage.time}});
      }
      for (const CollectiveTraffic& traffic : run.job.cross_rank.traffic) {
        Object row{{"run", run.name}};
        append(row, traffic_data(traffic));
        collectives.emplace_back(std::move(row));
      }
    }
    report_.data = {{"stage", baseline().job.stage},
                    {"stages", std::move(stages)},
                    {"collectives", std::move(collectives)}};
  }

  void add_standings() {
    Table table{"",
                {{"run"},
                 {"devices", Unit::kNumber},
                 {"topology"},
                 {"step", Unit::kTime},
                 {"speed-up", Unit::kNumber},
                 {"efficiency", Unit::kPercent},
                 {"device-s/step", Unit::kNumber}}};
    for (const TracedEntry& run : runs_) {
      table.rows.push_back({run.name, run.devices, topology_label(run.job.cross_rank.topology),
                            run.job.ledger.step, speedup_cell(traced_.ranking, run.ranked),
                            run.ranked.efficiency, run.device_seconds()});
    }
    report_.show(std::move(table));
  }

  void add_breakdowns() {
    Table table{"Where a step goes, as a mean over ranks", {{"run"}}};
    std::ranges::move(breakdown_columns(), std::back_inserter(table.columns));
    const bool communicates = std::ranges::any_of(
        runs_, [](const TracedEntry& run) { return run.job.cross_rank.calls > 0; });
    if (communicates) table.columns.push_back({"step if comm were hidden", Unit::kTime});
    for (const TracedEntry& run : runs_) {
      List& row = table.rows.emplace_back(breakdown_cells(breakdown(run.job.ledger)));
      row.insert(row.begin(), run.name);
      const std::optional<CriticalPath>& path = run.job.cross_rank.path;
      if (communicates) row.emplace_back(path ? path->what_if.comm_hidden : std::nullopt);
    }
    report_.show(std::move(table));
  }

  /// A row for each stage, unless there are too many runs to set side by side.
  void add_stages() {
    constexpr std::size_t kMaxSideBySide = 5;
    std::vector<std::map<std::string, StageTotals>> totals;
    std::map<std::string, Nanos> longest;
    for (const TracedEntry& run : runs_) {
      for (const auto& [name, stage] : totals.emplace_back(stage_totals(run.job, run.job.ledger))) {
        longest[name] = std::max(longest[name], stage.time);
      }
    }
    std::vector<std::string> names;
    for (const auto& [name, time] : longest) {
      if (time > 0ns) names.push_back(name);
    }
    std::ranges::stable_sort(names, std::greater(), [&](auto& name) { return longest[name]; });
    names.resize(std::min(names.size(), top_.value_or(kDefaultStages)));
    for (std::size_t first = 0; first < runs_.size(); first += kMaxSideBySide) {
      const std::size_t end = std::min(runs_.size(), first + kMaxSideBySide);
      Table table{first == 0 ? "Stages" : "", {{"annotation"}}};
      for (std::size_t i = first; i < end; ++i) {
        table.columns.push_back({runs_[i].name, Unit::kTime});
      }
      for (const std::string& name : names) {
        List& row = table.rows.emplace_back(List{name});
        for (std::size_t i = first; i < end; ++i) {
          row.push_back(totals[i].contains(name) ? Value(totals[i][name].time) : Value());
        }
      }
      report_.show(std::move(table));
    }
  }

  void add_traffic() {
    Table table{kTrafficTitle, traffic_columns()};
    table.columns.insert(table.columns.begin(), {"run", Unit::kText, true});
    Table others{.title = "The other collectives", .columns = table.columns, .page_only = true};
    for (const TracedEntry& run : runs_) {
      Table own = traffic_table(run.job);
      keep_top(own, top_.value_or(kDefaultCollectives), std::array<std::size_t, 2>{0, 1});
      for (List& row : own.rows) {
        row.insert(row.begin(), &row == own.rows.data() ? run.name : "");
        table.rows.push_back(std::move(row));
      }
      for (List& row : own.rest) {
        row.insert(row.begin(), run.name);
        others.rows.push_back(std::move(row));
      }
    }
    report_.show(std::move(table));
    report_.show(std::move(others));
  }

  void add_causes(const Diff& diff) {
    Table table = causes_table(diff, top_, 3 * kBriefEvidence);
    table.title = verdict_title(diff.judgement, diff.options);
    report_.show(std::move(table));
  }

  void add_method() {
    std::set<std::string> devices;
    std::set<std::size_t> steps;
    bool matched = false;
    for (const TracedEntry& run : runs_) {
      for (const std::string& name : device_names(run.job)) devices.insert(name);
      steps.insert(run.job.samples.size());
      matched = matched || run.job.cross_rank.matched > 0;
    }
    std::string text = "Times are means over ";
    if (steps.size() > 1) text += fmt::format("{} to ", *steps.begin());
    text += count_of(*steps.rbegin(), "steady step") + " of each run, under the profiler";
    if (!devices.empty()) text += ", on " + list_in_words({devices.begin(), devices.end()}, 3);
    Paragraph method{{text + "."}};
    if (matched) {
      method.lines.emplace_back(
          "Transfer is a collective's shortest duration among its ranks; the rest is waiting.");
    }
    report_.blocks.emplace_back(std::move(method));
  }

  const TracedRanking& traced_;
  const std::vector<TracedEntry>& runs_;
  std::optional<std::size_t> top_;
  std::vector<Object> rows_;
  Report report_;
};

}  // namespace

RankingDetails trace_details(const Ranking& ranking, const ViewOptions& options) {
  const TracedRanking traced(ranking);
  return TraceDetailsView(traced, options).build();
}

}  // namespace laptime
