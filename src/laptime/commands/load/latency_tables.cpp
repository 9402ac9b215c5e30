#include "laptime/commands/load/latency_tables.h"

#include <fmt/format.h>

#include "laptime/measure/load/shapes.h"

namespace laptime {
namespace {

std::string interval_text(const OrderedSamples& times, double percent) {
  const auto [low, high] = times.interval(percent);
  if (!low || !high) return "unsure";
  return time_words(low) + " to " + time_words(high);
}

}  // namespace

std::string time_words(std::optional<double> nanoseconds) {
  return cell_text(time_cell(nanoseconds), Unit::kTime);
}

Table latency_table(const LoadFigures& figures, const LoadPlan& plan) {
  Table table{"", {{""}, {"mean", Unit::kTime}, {"median", Unit::kTime}}};
  for (const double percent : plan.percentiles) {
    table.columns.push_back({fmt::format("P{:g}", percent), Unit::kTime});
  }
  const auto add = [&](const std::string& name, const Distribution& times) {
    if (!(times.percentile(100) > 0)) return;
    List& row = table.rows.emplace_back(
        List{name, time_cell(times.mean()), time_cell(times.percentile(50))});
    for (const double percent : plan.percentiles) {
      row.push_back(time_cell(times.percentile(percent)));
    }
  };
  add("TTFT", figures.ttft);
  add("TPOT", figures.tpot);
  add("ITL", figures.itl);
  add("end to end", figures.latency);
  add("of that, waiting for a slot", figures.queue);
  add("the server's own time", figures.server_time);
  for (const auto& [name, times] : figures.stages) add("stage " + name, times);
  for (const auto& [shape, times] : figures.latency_by_shape) {
    if (plan.media.shapes.size() > 1) {
      add(fmt::format("{} of {}", figures.count_by_shape.at(shape),
                      shape_text(plan.media.shapes[shape])),
          times);
    }
  }
  return table;
}

Table intervals_table(const LoadFigures& figures, const LoadPlan& plan) {
  Table table{"95% intervals", {{""}, {"median"}}};
  for (const double percent : plan.percentiles) {
    table.columns.push_back({fmt::format("P{:g}", percent)});
  }
  for (const auto& [name, times] : {std::pair("TTFT", &figures.ttft),
                                    {"TPOT", &figures.tpot},
                                    {"ITL", &figures.itl},
                                    {"end to end", &figures.latency}}) {
    if (!(times->percentile(100) > 0)) continue;
    List& row = table.rows.emplace_back(List{name, interval_text(*times, 50)});
    for (const double percent : plan.percentiles) row.emplace_back(interval_text(*times, percent));
  }
  return table;
}

std::optional<std::string> unsure_tail_sentence(const LoadFigures& figures) {
  const auto is_placed = [](const OrderedSamples& times) {
    return times.empty() || times.interval(99).high;
  };
  if (is_placed(figures.latency) && is_placed(figures.ttft)) return std::nullopt;
  if (figures.completed < min_samples_for(99)) {
    return fmt::format("P99 is unsure: it takes at least {} requests.", min_samples_for(99));
  }
  return "P99 is unsure: the slowest requests came in few bursts, so it takes a longer run.";
}

}  // namespace laptime
