#include "laptime/commands/load/traffic_report.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

std::string replay_sentence(const LoadPlan& plan, const LoadLevel& level) {
  if (plan.is_self_timed && plan.prompts.trace->rate() == kNoLimit) {
    return "The trace has all of these requests at one time.";
  }
  if (!plan.is_self_timed || level.rate == kNoLimit) {
    return "Lengths and shared prefixes were the trace's, but not the times.";
  }
  return fmt::format("The trace was replayed at {}x its speed.",
                     format_number(level.rate / plan.prompts.trace->rate()));
}

}  // namespace

Table turns_table(const LoadFigures& figures, std::size_t max_turns) {
  Table table{"By turn",
              {{"turn", Unit::kNumber},
               {"requests", Unit::kNumber},
               {"tokens in", Unit::kNumber},
               {"cached", Unit::kPercent},
               {"could be", Unit::kPercent},
               {"median TTFT", Unit::kTime},
               {"median TPOT", Unit::kTime},
               {"latency", Unit::kTime}}};
  for (std::size_t i = 0; i < figures.turns.size(); ++i) {
    const RequestFigures& turn = figures.turns[i];
    if (i >= max_turns && i + 1 < figures.turns.size()) continue;
    std::optional<double> input;
    if (turn.input_tokens && turn.completed > 0) {
      input = std::round(*turn.input_tokens / static_cast<double>(turn.completed));
    }
    table.rows.push_back({i + 1, turn.completed, input, turn.hit_rate(), turn.allowed_hit_rate(),
                          time_cell(turn.ttft.percentile(50)), time_cell(turn.tpot.percentile(50)),
                          time_cell(turn.latency.mean())});
  }
  if (!table.rows.empty()) drop_empty_columns(table);
  return table;
}

std::vector<std::string> traffic_sentences(const LoadPlan& plan, const LoadPoint& point) {
  const LoadFigures& figures = point.figures;
  std::vector<std::string> lines;
  if (plan.prompts.trace) lines.push_back(replay_sentence(plan, point.round.level));
  if (!figures.turns.empty()) {
    std::string thinking;
    if (const Nanos time = plan.think_time.value_or(0ns); time > 0ns) {
      thinking = ", with " + format_time(time) + " to think";
    }
    lines.push_back(fmt::format("They were {} of up to {}{}.",
                                count_of(point.round.conversations, "conversation"),
                                count_of(figures.turns.size(), "turn"), thinking));
  }
  const double allowed = figures.allowed_hit_rate().value_or(0);
  if (allowed >= kMinAllowedHitRate) {
    std::string reached = "the server's is unknown";
    if (const std::optional<double> hits = figures.hit_rate()) {
      reached = "the server reached " + format_percent(*hits);
    }
    lines.push_back(
        fmt::format("The traffic allows a hit rate of {}; {}.", format_percent(allowed), reached));
  }
  return lines;
}

std::vector<std::string> server_sentences(const LoadPoint& point) {
  const ServedLoad server{.figures = point.metrics.figures(point.figures.completed)};
  std::vector<std::string> parts;
  const auto add_gauge = [&](const char* noun, LoadFigure mean, LoadFigure peak) {
    if (!server.value(mean)) return;
    parts.push_back(fmt::format("a {} of {} (at most {})", noun,
                                format_number(server.figures.at(mean)),
                                format_number(server.figures.at(peak))));
  };
  add_gauge("batch", LoadFigure::kMeanRunning, LoadFigure::kMaxRunning);
  add_gauge("queue", LoadFigure::kMeanWaiting, LoadFigure::kMaxWaiting);
  if (const std::optional<double> seconds = server.value(LoadFigure::kQueueTime)) {
    parts.push_back("a mean wait of " + format_time(to_nanos(*seconds * 1e9)));
  }
  if (const std::optional<double> use = server.value(LoadFigure::kMaxCacheUse)) {
    parts.push_back("up to " + format_percent(*use) + " of the KV cache in use");
  }
  if (const std::optional<double> count = server.value(LoadFigure::kPreemptions)) {
    parts.push_back(count_of(*count, "preemption"));
  }
  if (parts.empty()) return {};
  return {"Its metrics show " + list_in_words(parts, parts.size()) + "."};
}

std::optional<Chart> server_chart(const LoadPoint& point) {
  Plot plot{{"time since the start", Unit::kTime}, {"requests", Unit::kNumber}};
  for (const auto& [name, gauge] : {std::pair("running", ServerMetric::kRunningRequests),
                                    {"waiting", ServerMetric::kWaitingRequests}}) {
    PlotSeries series{{name, nth_hue(plot.series.size())}, Stroke::kLine};
    for (const auto& [time, values] : point.metrics.samples()) {
      if (!values.contains(gauge)) continue;
      series.points.push_back(
          {to_double(std::max(time - point.round.start, 0ns)), values.at(gauge)});
    }
    if (series.points.size() > 2) plot.series.push_back(std::move(series));
  }
  if (plot.series.empty()) return std::nullopt;
  return Chart{"The server's batch and queue", std::move(plot), "From its metrics."};
}

}  // namespace laptime
