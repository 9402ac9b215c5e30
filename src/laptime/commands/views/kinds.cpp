#include "laptime/commands/views/kinds.h"

#include <fmt/format.h>

#include "laptime/analysis/serving/totals.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/step_mix.h"

namespace laptime {
namespace {

double share_of_time(const GroupTimes& kind, const StepKinds& kinds) {
  const double all = kinds.steps() * kinds.mean_step();
  return all > 0 ? kind.steps * kind.time / all : 1;
}

/// Returns what a loop's rarer kind adds to the mean step, over a whole period if it has one.
std::optional<Nanos> cost_per_step(const GroupTimes& kind, const std::optional<GroupTimes>& plain,
                                   const StepKinds& kinds) {
  if (!plain || kind.kind.name == kPlainStep) return std::nullopt;
  double share = kind.steps / kinds.steps();
  // Where one period lies within another, the shorter has only some of its steps.
  const bool is_only_one = std::ranges::all_of(kinds.groups, [&](const GroupTimes& group) {
    return group.kind.name == kPlainStep || group.kind.name == kind.kind.name;
  });
  if (kind.kind.period && is_only_one) {
    share = 1 / static_cast<double>(*kind.kind.period);
  }
  return to_nanos(share * (kind.time - plain->time));
}

List sizes_data(const StepKinds& kinds, const GroupTimes& kind) {
  List rows;
  if (kind.kind.unit.empty()) return rows;
  for (const GroupTimes& group : kinds.groups) {
    if (group.kind.name != kind.kind.name) continue;
    rows.emplace_back(Object{{"size", integer_if_whole(group.size)},
                             {"steps", integer_if_whole(group.steps)},
                             {"step_ns", to_nanos(group.time)}});
  }
  return rows;
}

Object totals_data(const ServingTotals& totals) {
  return {{"tokens", integer_if_whole(totals.tokens)},
          {"padded_tokens", integer_if_whole(totals.padded_tokens)},
          {"tpot_ns", totals.per_output_token},
          {"sampler_ns", totals.sampler},
          {"scheduler_ns", totals.scheduler}};
}

List ledger_data(const Ledger& ledger) {
  List rows;
  for (const Line& line : ledger.lines) {
    Object row{{"id", line_id(line.key)}};
    append(row, key_data(line.key));
    append(row, tally_data(line, line.key.category));
    append(row, {{"flops", integer_if_whole(line.cost.flops)},
                 {"bytes", integer_if_whole(line.cost.bytes)}});
    rows.emplace_back(std::move(row));
  }
  return rows;
}

/// Returns a mean over ranks.
GraphUse graph_use(const Job& job) {
  GraphUse use;
  for (const RankProfile& rank : job.profile.ranks) {
    use.replayed += rank.graphs.replayed / std::ssize(job.profile.ranks);
    use.described += rank.graphs.described / std::ssize(job.profile.ranks);
  }
  return use;
}

}  // namespace

List step_kinds_data(const StepKinds& kinds, const Job* job, bool with_ledgers) {
  List rows;
  const std::optional<GroupTimes> plain = kinds.plain();
  for (const GroupTimes& kind : kinds.by_kind()) {
    const std::string& name = kind.kind.name;
    Object row{{"name", name},
               {"steps", integer_if_whole(kind.steps)},
               {"step_ns", to_nanos(kind.time)},
               {"family", kind.kind.family},
               {"share", share_of_time(kind, kinds)},
               {"min_ns", to_nanos(std::ranges::min(kind.times))},
               {"max_ns", to_nanos(std::ranges::max(kind.times))},
               {"deviation_ns", time_cell(standard_deviation(kind.times))},
               {"period", kind.kind.period},
               {"cost_per_step_ns", cost_per_step(kind, plain, kinds)},
               {"size_unit", null_if_empty(kind.kind.unit)},
               {"sizes", sizes_data(kinds, kind)}};
    if (job != nullptr) {
      row.push_back(
          {"warmup", integer_if_whole(kinds.warmup.contains(name) ? kinds.warmup.at(name) : 0)});
      append(row, totals_data(serving_totals(*job, name)));
    }
    if (with_ledgers) row.push_back({"ledger", ledger_data(kind.ledger)});
    rows.emplace_back(std::move(row));
  }
  return rows;
}

Table step_kinds_table(const StepKinds& kinds, const Job* job, std::size_t top) {
  Table table{"By kind of step",
              {{"step", Unit::kTime},
               {"share", Unit::kPercent},
               {"steps", Unit::kNumber},
               {"tokens", Unit::kNumber},
               {"padded", Unit::kNumber},
               {"per token", Unit::kTime},
               {"sampler", Unit::kTime},
               {"scheduler", Unit::kTime},
               {"kind"}}};
  std::vector<GroupTimes> all = kinds.by_kind();
  if (all.size() == 1 && !kinds.serves) return table;
  // If not all can be shown, those with most of the time come first.
  if (all.size() > top + 1) {
    std::ranges::stable_sort(all, std::greater(),
                             [](const GroupTimes& kind) { return kind.steps * kind.time; });
  }
  for (const GroupTimes& kind : all) {
    ServingTotals totals;
    if (job != nullptr) totals = serving_totals(*job, kind.kind.name);
    Value per_token;
    if (totals.tokens) per_token = to_nanos(kind.time / *totals.tokens);
    table.rows.push_back({to_nanos(kind.time), share_of_time(kind, kinds), kind.steps,
                          totals.tokens, totals.padded_tokens, per_token, totals.sampler,
                          totals.scheduler, kind.kind.name});
  }
  drop_empty_columns(table);
  keep_top(table, top, std::array<std::size_t, 2>{1, 2});
  return table;
}

std::vector<std::string> periodic_sentences(const StepKinds& kinds) {
  std::vector<std::string> sentences;
  const std::optional<GroupTimes> plain = kinds.plain();
  for (const GroupTimes& kind : kinds.by_kind()) {
    const std::optional<Nanos> cost = cost_per_step(kind, plain, kinds);
    if (!cost || *cost <= 0ns) continue;
    const std::string& name = kind.kind.name;
    sentences.push_back(fmt::format("A {} comes {}, and takes {}: that costs {} for each step.",
                                    name.starts_with(kPlainStep) ? name : "slower step",
                                    how_often(kind, kinds), format_time(to_nanos(kind.time)),
                                    format_time(*cost)));
  }
  return sentences;
}

Value serving_data(const Job& job) {
  if (!job.kinds.serves) return {};
  Object data = totals_data(serving_totals(job));
  data.push_back({"without_requests_ns", to_nanos(job.kinds.without_requests)});
  return data;
}

std::vector<std::string> serving_sentences(const Job& job) {
  std::vector<std::string> sentences;
  const ServingTotals totals = serving_totals(job);
  if (totals.per_output_token) {
    sentences.push_back("A request waits " + format_time(*totals.per_output_token) +
                        " for each output token, other requests' prompts included.");
  }
  if (totals.tokens && totals.padded_tokens) {
    sentences.push_back("Padding to its graphs' sizes adds at least " +
                        format_number(*totals.padded_tokens - *totals.tokens) +
                        " tokens to a step.");
  }
  if (const Nanos idle = to_nanos(job.kinds.without_requests); idle > 0ns) {
    sentences.push_back("For " + format_time(idle) + " it had no request, which is in no step.");
  }
  return sentences;
}

std::vector<Chart> size_charts(const StepKinds& kinds) {
  // A plot is about this many pixels wide.
  constexpr std::size_t kMaxPoints = 600;
  std::map<std::string, std::map<std::string, std::vector<PlotPoint>>> by_unit;
  for (const GroupTimes& group : kinds.groups) {
    if (group.kind.unit.empty()) continue;
    const std::size_t stride = 1 + group.times.size() * kinds.groups.size() / kMaxPoints;
    for (std::size_t i = 0; i < group.times.size(); i += stride) {
      by_unit[group.kind.unit][group.kind.family].push_back({group.sizes[i], group.times[i]});
    }
  }
  std::vector<Chart> charts;
  for (auto& [unit, families] : by_unit) {
    Plot plot{{.label = unit, .whole = true}, {"time per step", Unit::kTime}};
    for (auto& [family, points] : families) {
      plot.series.push_back(
          {{family, nth_hue(plot.series.size())}, Stroke::kDots, std::move(points)});
    }
    charts.push_back(
        {"Step time against " + (unit == kRequestsUnit ? "batch size" : unit), std::move(plot)});
  }
  return charts;
}

Value graphs_data(const Job& job) {
  const GraphUse use = graph_use(job);
  if (use.replayed == 0ns) return {};
  return Object{{"replayed_ns", use.replayed}, {"described_ns", use.described}};
}

std::optional<std::string> graphs_sentence(const Job& job) {
  const GraphUse use = graph_use(job);
  if (use.replayed == 0ns) return std::nullopt;
  if (use.described == 0ns) {
    return "The kernels in its graphs have no operators; a trace of the graphs' capture would give "
           "them.";
  }
  return format_percent(share(use.described, use.replayed).value()) +
         " of the time in its graphs has an operator.";
}

}  // namespace laptime
