#include "laptime/commands/load/report.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/load/charts.h"
#include "laptime/commands/load/latency_tables.h"
#include "laptime/commands/load/traffic_report.h"
#include "laptime/measure/load/lengths.h"
#include "laptime/measure/load/stored.h"

namespace laptime {
namespace {

// The table of failures shows this many reasons for each load, unless --top says otherwise.
constexpr std::size_t kDefaultFaults = 6;
constexpr std::size_t kDefaultTurns = 8;

std::string level_text(const LoadPlan& plan, const LoadLevel& level) {
  if (plan.ramp) return fmt::format("{:g} to {:g} requests/s", plan.ramp->from, plan.ramp->to);
  return level.text();
}

std::string point_sentence(const LoadResult& result, const LoadPoint& point) {
  const LoadFigures& figures = point.figures;
  const std::string level = " (" + level_text(result.plan, point.round.level) + ")";
  if (figures.completed == 0) return "No request succeeded" + level;
  const std::optional<double> tokens = figures.per_second(figures.output_tokens);
  std::string text;
  if (tokens) {
    text = format_number(*tokens) + " output tokens/s";
  } else {
    text = format_number(figures.request_rate().value_or(0)) + " requests/s";
  }
  if (is_text(result.plan.api)) {
    text += ", median TTFT " + time_words(figures.ttft.percentile(50));
  } else {
    text += ", mean latency " + time_words(figures.latency.mean());
  }
  text += level;
  if (figures.failed > 0) {
    text += fmt::format("; {} of {} failed", figures.failed, figures.failed + figures.completed);
  }
  return text;
}

Paragraph load_headline(const LoadResult& result) {
  const LoadPoint& best = result.best();
  std::string text = point_sentence(result, best);
  if (result.plan.search != SearchFor::kNothing ||
      (result.points.size() > 1 && result.plan.has_slo())) {
    text = "Within the SLO: " + text;
    if (!result.meets_slo(best)) text = "No load that was tried meets the SLO";
  } else if (result.points.size() > 1 && best.figures.completed > 0) {
    text = "At best " + text;
  }
  return {{text}, best.figures.completed == 0 ? Tone::kBad : Tone::kHeadline};
}

std::string token_range_text(TokenRange range) {
  if (range.low == range.high) return std::to_string(range.low);
  return fmt::format("{} to {}", range.low, range.high);
}

/// Returns a sentence such as "Requests were like those of vLLM's benchmark: prompts of 1024
/// tokens, and replies of 128."
std::string sent_sentence(const LoadPlan& plan) {
  const char* owner = is_text(plan.api) ? "vLLM" : "vLLM-Omni";
  if (plan.benchmark() == Benchmark::kSglang) owner = "SGLang";
  std::string lengths;
  if (is_text(plan.api) && plan.prompts.has_random_lengths()) {
    lengths = fmt::format(": prompts of {} tokens, and replies of {}",
                          token_range_text(input_range(plan.prompts)),
                          token_range_text(output_range(plan.prompts)));
  }
  if (plan.prompts.has_prefix_groups()) {
    lengths +=
        fmt::format(", in {} that each share a prefix of {}",
                    count_of(plan.prompts.groups.count, "group"), plan.prompts.prefix_tokens);
  }
  std::string refused;
  if (!plan.refused_fields.empty()) {
    refused = fmt::format(" They went without {}, which the server refuses.",
                          list_in_words(plan.refused_fields, plan.refused_fields.size()));
  }
  return fmt::format("Requests were like those of {}'s benchmark{}.{}", owner, lengths, refused);
}

std::string timing_sentence(const LoadResult& result, const LoadLevel& level) {
  std::string text = "Times count from when a request was due, ";
  if (level.rate == kNoLimit) text = "It is a closed loop, ";
  if (result.warmups == 0) return text + "with no warm-up.";
  return text + "after " + count_of(result.warmups, "warm-up request") + ".";
}

Paragraph point_notes(const LoadResult& result, const LoadPoint& point) {
  const LoadFigures& figures = point.figures;
  Paragraph notes{
      {fmt::format("{} succeeded in {}: {} a second, and at most {} at once.",
                   count_of(figures.completed, "request"), time_words(figures.seconds * 1e9),
                   format_number(figures.request_rate().value_or(0)), figures.peak_concurrency)}};
  notes.lines.push_back(sent_sentence(result.plan));
  if (figures.input_tokens > 0 && figures.output_tokens) {
    std::string cached = "it did not say how many were cached";
    if (figures.cached_tokens) {
      cached = fmt::format("{} came from its cache", *figures.cached_tokens);
    }
    notes.lines.push_back(fmt::format("The server counted {} tokens in and {} out; {}.",
                                      figures.input_tokens.value(), *figures.output_tokens,
                                      cached));
  }
  std::ranges::move(traffic_sentences(result.plan, point), std::back_inserter(notes.lines));
  std::ranges::move(server_sentences(point), std::back_inserter(notes.lines));
  if (const auto text = unsure_tail_sentence(figures)) notes.lines.push_back(*text);
  if (const std::optional<double> attainment = figures.attainment()) {
    notes.lines.push_back(fmt::format("{} met the SLO, a goodput of {} requests/s.",
                                      format_percent(*attainment),
                                      cell_text(figures.per_second(figures.good), Unit::kNumber)));
  }
  if (const std::optional<double> peak = figures.peak_bytes.percentile(100)) {
    notes.lines.push_back("Peak memory: " + format_bytes(*peak) + ".");
  }
  if (!figures.poll_error.empty()) {
    notes.lines.push_back("Polling added at most " +
                          time_words(figures.poll_error.percentile(100)) + " to a latency.");
  }
  notes.lines.push_back(fmt::format(
      "The client used {} of CPU on {}; P99 of its send lag is {}.", format_time(point.round.cpu),
      count_of(point.round.threads, "thread"), time_words(figures.send_lag.percentile(99))));
  notes.lines.push_back(timing_sentence(result, point.round.level));
  return notes;
}

Table points_table(const LoadResult& result) {
  Table table{"",
              {{"load"},
               {"requests/s", Unit::kNumber},
               {"tokens/s", Unit::kNumber},
               {"for a user", Unit::kNumber},
               {"P99 TTFT", Unit::kTime},
               {"latency", Unit::kTime},
               {"P99", Unit::kTime},
               {"in SLO", Unit::kPercent},
               {"failed", Unit::kNumber}}};
  for (const LoadPoint* point : by_load(result)) {
    const LoadFigures& figures = point->figures;
    Value failed;
    if (figures.failed > 0) failed = figures.failed;
    table.rows.push_back({point->round.level.text(), figures.request_rate(),
                          figures.per_second(figures.output_tokens), figures.interactivity(),
                          time_cell(figures.ttft.percentile(99)), time_cell(figures.latency.mean()),
                          time_cell(figures.latency.percentile(99)), figures.attainment(), failed});
  }
  drop_empty_columns(table);
  return table;
}

std::string search_sentence(const LoadResult& result) {
  const char* what = "concurrency";
  std::string goal = format_percent(result.plan.attainment) + " of requests meet the SLO";
  if (result.plan.search == SearchFor::kRate) {
    what = "rate";
    goal = "the server keeps up and " + goal;
  }
  const LoadSearch& search = result.search;
  if (!search.highest) return fmt::format("There was no {} at which {}.", what, goal);
  std::string above = ", where the search ended; it may be higher";
  if (search.lowest_missed) {
    above = "; at " + format_number(*search.lowest_missed) + " that is not so";
  }
  return fmt::format("The highest {} at which {} is {}{}.", what, goal,
                     format_number(*search.highest), above);
}

Table faults_table(const LoadResult& result, std::size_t top) {
  Table table{"Failures", {{"", Unit::kNumber}, {""}, {""}, {"", Unit::kProse}}};
  for (const LoadPoint* point : by_load(result)) {
    const std::vector<FaultCount>& faults = point->figures.faults;
    std::string level;
    if (result.points.size() > 1) level = point->round.level.text();
    for (const auto& [fault, reason, count] :
         std::span(faults).first(std::min(top, faults.size()))) {
      table.rows.push_back(
          {count, level, name_of(fault), reason.empty() ? "(no message)" : reason});
    }
    if (faults.size() > top) {
      table.rows.push_back(
          {Value(), "", "", count_of(faults.size() - top, "other reason") + "; see --all"});
    }
  }
  drop_empty_columns(table);
  return table;
}

}  // namespace

Report load_report(const LoadResult& result, const ViewOptions& options) {
  const LoadPoint& best = result.best();
  const bool several = result.points.size() > 1;
  Report report{{{"command", "load"}},
                several ? "points" : "requests",
                {load_headline(result)},
                result.warnings,
                load_curve(result)};
  append(report.data, point_data(result, best, options.with_long_data));
  List points;
  for (const LoadPoint* point : by_load(result)) {
    points.emplace_back(point_data(result, *point, false));
    std::string prefix;
    if (several) prefix = point->round.level.text() + ": ";
    for (const auto& [code, message] : point->warnings) {
      report.warnings.push_back({code, prefix + message});
    }
  }
  report.data.push_back({"points", std::move(points)});
  if (several) report.blocks.emplace_back(points_table(result));
  if (result.plan.search != SearchFor::kNothing) {
    report.blocks.emplace_back(Paragraph{{search_sentence(result)}});
  }
  if (best.figures.completed > 0) {
    Table latencies = latency_table(best.figures, result.plan);
    if (several) latencies.title = "At " + best.round.level.text();
    report.blocks.emplace_back(std::move(latencies));
    report.show(intervals_table(best.figures, result.plan));
    report.show(turns_table(best.figures, options.top.value_or(kDefaultTurns)));
    report.blocks.emplace_back(point_notes(result, best));
  }
  report.show(faults_table(result, options.top.value_or(kDefaultFaults)));
  add_load_charts(result, report);

  return report;
}

}  // namespace laptime
