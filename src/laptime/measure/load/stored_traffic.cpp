#include "laptime/measure/load/stored_traffic.h"

#include <fmt/format.h>

namespace laptime {
namespace {

Value in_milliseconds(std::optional<double> nanoseconds) {
  if (!nanoseconds) return {};
  return *nanoseconds * 1e-6;
}

Object hits_data(const RequestFigures& figures) {
  return {{"total_reusable_tokens", integer_if_whole(figures.reusable_tokens)},
          {"cache_hit_rate", figures.hit_rate()},
          {"allowed_cache_hit_rate", figures.allowed_hit_rate()}};
}

List turns_data(const LoadFigures& figures, const LoadPlan& plan) {
  List rows;
  for (const RequestFigures& turn : figures.turns) {
    Object row{{"turn", rows.size() + 1},
               {"completed", turn.completed},
               {"total_input_tokens", integer_if_whole(turn.input_tokens)},
               {"total_output_tokens", integer_if_whole(turn.output_tokens)},
               {"total_cached_tokens", integer_if_whole(turn.cached_tokens)}};
    append(row, hits_data(turn));
    append(row, statistics_data("ttft", turn.ttft, plan));
    append(row, statistics_data("tpot", turn.tpot, plan));
    append(row, statistics_data("e2el", turn.latency, plan));
    rows.emplace_back(std::move(row));
  }
  return rows;
}

Value server_data(const LoadPoint& point) {
  if (point.metrics.samples().empty()) return {};
  Object data{{"readings", point.metrics.samples().size()}};
  for (const auto& [figure, value] : point.metrics.figures(point.figures.completed)) {
    data.push_back({std::string(name_of(figure)), integer_if_whole(value)});
  }
  return data;
}

}  // namespace

Object statistics_data(std::string_view name, const Distribution& times, const LoadPlan& plan) {
  Object data;
  const auto add = [&](const std::string& statistic, std::optional<double> value) {
    data.push_back({fmt::format("{}_{}_ms", statistic, name), in_milliseconds(value)});
  };
  add("mean", times.mean());
  add("median", times.percentile(50));
  add("std", times.deviation());
  for (const double percent : plan.percentiles) {
    add(fmt::format("p{:g}", percent), times.percentile(percent));
  }
  return data;
}

Object intervals_data(const LoadFigures& figures, const LoadPlan& plan) {
  Object data;
  for (const auto& entry : {std::pair("ttft", &figures.ttft),
                            {"tpot", &figures.tpot},
                            {"itl", &figures.itl},
                            {"e2el", &figures.latency}}) {
    if (entry.second->empty()) continue;
    const auto add = [&](const std::string& statistic, double percent) {
      const auto [low, high] = entry.second->interval(percent);
      data.push_back(
          {fmt::format("{}_{}_ms", statistic, entry.first), Object{{"low", in_milliseconds(low)},
                                                                   {"high", in_milliseconds(high)},
                                                                   {"unsure", !low || !high}}});
    };
    add("median", 50);
    for (const double percent : plan.percentiles) add(fmt::format("p{:g}", percent), percent);
  }
  return data;
}

Object traffic_data(const LoadPoint& point, const LoadPlan& plan) {
  Object data = hits_data(point.figures);
  if (plan.prompts.has_prefix_groups()) {
    data.push_back({"prefix_groups", plan.prompts.groups.count});
  }
  if (plan.is_self_timed) {
    data.push_back(
        {"replay_speed", integer_if_whole(point.round.level.rate / plan.prompts.trace->rate())});
  }
  if (!point.figures.turns.empty()) {
    append(data, {{"conversations", point.round.conversations},
                  {"turns", point.figures.turns.size()},
                  {"by_turn", turns_data(point.figures, plan)}});
    if (const Nanos time = plan.think_time.value_or(0ns); time > 0ns) {
      data.push_back({"think_time_ms", integer_if_whole(to_double(time) / 1e6)});
    }
  }
  data.push_back({"server_metrics", server_data(point)});
  return data;
}

}  // namespace laptime
