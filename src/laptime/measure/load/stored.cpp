#include "laptime/measure/load/stored.h"

#include <fmt/format.h>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/fields.h"
#include "laptime/measure/load/shapes.h"
#include "laptime/measure/load/stored_requests.h"
#include "laptime/measure/load/stored_traffic.h"

namespace laptime {
namespace {

constexpr int kLoadResultVersion = 1;

Value scaled(std::optional<double> value, double factor) {
  if (!value) return {};
  return *value * factor;
}

Value in_seconds(std::optional<Nanos> time) {
  if (!time) return {};
  return to_double(*time) / 1e9;
}

std::string dataset_file_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

Value number_or_inf(double number) {
  if (number == kNoLimit) return "inf";
  return number;
}

std::string slo_text(const LoadPlan& plan) {
  std::vector<std::string> parts;
  for (const auto& [name, limit] : {std::pair("ttft", plan.limits.ttft),
                                    {"tpot", plan.limits.tpot},
                                    {"e2el", plan.limits.e2el}}) {
    if (limit) parts.push_back(fmt::format("{}:{:g}", name, to_double(*limit) / 1e6));
  }
  if (plan.media.slo_scale) parts.push_back(fmt::format("scale:{:g}", *plan.media.slo_scale));
  return join(parts, " ");
}

Object setting_data(const LoadResult& result, const LoadPoint& point) {
  const LoadPlan& plan = result.plan;
  const LoadLevel& level = point.round.level;
  std::string label = plan.secrets.remove_from(plan.label);
  if (plan.has_several_levels()) {
    if (!label.empty()) label += ", ";
    label += level.text();
  }
  // vLLM's benchmark stores a ramp with an infinite rate.
  const double rate = plan.ramp ? kNoLimit : level.rate;
  Object data{{"laptime_load", kLoadResultVersion},
              {"date", point.round.date},
              {"endpoint_type", plan.secrets.remove_from(plan.backend)},
              {"backend", plan.secrets.remove_from(plan.backend)},
              {"endpoint", plan.secrets.remove_from(plan.endpoint + plan.query)},
              {"label", null_if_empty(label)},
              {"model_id", null_if_empty(plan.model)},
              {"tokenizer_id", Value()},
              {"num_prompts", point.round.requests.size()},
              {"request_rate", number_or_inf(rate)},
              {"slo", null_if_empty(slo_text(plan))},
              {"burstiness", number_or_inf(plan.burstiness)},
              {"max_concurrency", level.concurrency},
              {"num_warmups", result.warmups},
              {"seed", plan.seed_or_default()},
              {"sent", sent_data(result)}};
  if (plan.ramp) {
    append(data, {{"ramp_up_strategy", plan.ramp->exponential ? "exponential" : "linear"},
                  {"ramp_up_start_rps", plan.ramp->from},
                  {"ramp_up_end_rps", plan.ramp->to}});
  }
  if (is_text(plan.api)) {
    append(data, {{"dataset_name", plan.prompts.dataset},
                  {"dataset_file", null_if_empty(dataset_file_name(plan.prompts.path))}});
  }
  if (plan.prompts.prefix_tokens > 0) data.push_back({"prefix_tokens", plan.prompts.prefix_tokens});
  return data;
}

Object text_data(const LoadPoint& point, const LoadPlan& plan) {
  const LoadFigures& figures = point.figures;
  std::optional<double> all_tokens;
  if (figures.input_tokens && figures.output_tokens) {
    all_tokens = *figures.input_tokens + *figures.output_tokens;
  }
  Object data{{"total_input_tokens", integer_if_whole(figures.input_tokens)},
              {"total_output_tokens", integer_if_whole(figures.output_tokens)},
              {"total_cached_tokens", integer_if_whole(figures.cached_tokens)},
              {"cached_by_counters", point.cached_by_counters},
              {"output_throughput", figures.per_second(figures.output_tokens)},
              {"total_token_throughput", figures.per_second(all_tokens)},
              {"max_output_tokens_per_s", figures.peak_token_rate},
              {"interactivity", figures.interactivity()},
              {"output_events", figures.events}};
  append(data, statistics_data("ttft", figures.ttft, plan));
  append(data, statistics_data("tpot", figures.tpot, plan));
  append(data, statistics_data("itl", figures.itl, plan));
  append(data, traffic_data(point, plan));
  return data;
}

/// Returns the settings by which `compare` tells whether two loads did the same work.
Object parameters_data(const LoadResult& result, const LoadPoint& point) {
  const std::vector<MediaShape>& shapes = result.plan.media.shapes;
  const LoadLevel& level = point.round.level;
  Object data{{"warmup-requests", result.warmups},
              {"max-concurrency", level.concurrency},
              {"request-rate", number_or_inf(level.rate)}};
  List mix;
  for (const MediaShape& shape : shapes) {
    Object fields = shape.fields;
    fields.push_back({"weight", shape.weight});
    mix.emplace_back(std::move(fields));
  }
  if (shapes.size() == 1) {
    append(data, shapes[0].fields);
  } else {
    data.push_back({"random-request-config", std::move(mix)});
  }
  if (result.plan.media.has_negative_prompt) set_member(data, "negative_prompt", "random words");
  set_members(data, result.plan.extra_body);
  set_member(data, "slo", slo_text(result.plan));
  for (const auto& [name, value] : result.plan.metadata) set_member(data, name, value);
  redact_members(data, result.plan);
  return data;
}

Object media_data(const LoadResult& result, const LoadPoint& point) {
  const LoadFigures& figures = point.figures;
  const LoadPlan& plan = result.plan;
  std::string dataset = "random";
  if (!plan.prompts.path.empty()) dataset = dataset_file_name(plan.prompts.path);
  Object data{{"model", null_if_empty(plan.model)},
              {"dataset", dataset},
              {"task", plan.media.task},
              {"completed_requests", figures.completed},
              {"failed_requests", figures.failed},
              {"throughput_qps", figures.request_rate()},
              {"latency_mean", scaled(figures.latency.mean(), 1e-9)}};
  for (const auto& [name, percent] :
       {std::pair("median", 50), {"p50", 50}, {"p95", 95}, {"p99", 99}}) {
    data.push_back(
        {std::string("latency_") + name, scaled(figures.latency.percentile(percent), 1e-9)});
  }
  Object stage_means;
  Object stage_medians;
  Object stage_tails;
  for (const auto& [name, times] : figures.stages) {
    stage_means.push_back({name, scaled(times.mean(), 1e-9)});
    stage_medians.push_back({name, scaled(times.percentile(50), 1e-9)});
    stage_tails.push_back({name, scaled(times.percentile(99), 1e-9)});
  }
  List shapes;
  for (const auto& [shape, times] : figures.latency_by_shape) {
    shapes.emplace_back(Object{{"index", shape},
                               {"shape", shape_text(plan.media.shapes[shape])},
                               {"completed", figures.count_by_shape.at(shape)},
                               {"mean_ns", to_nanos(times.mean().value())}});
  }
  append(data, {{"peak_memory_mb_max", scaled(figures.peak_bytes.percentile(100), 0x1p-20)},
                {"peak_memory_mb_mean", scaled(figures.peak_bytes.mean(), 0x1p-20)},
                {"peak_memory_mb_median", scaled(figures.peak_bytes.percentile(50), 0x1p-20)},
                {"stage_durations_mean", stage_means},
                {"stage_durations_p50", stage_medians},
                {"stage_durations_p99", stage_tails},
                {"inference_time_mean", scaled(figures.server_time.mean(), 1e-9)},
                {"mean_poll_error_ms", scaled(figures.poll_error.mean(), 1e-6)},
                {"max_poll_error_ms", scaled(figures.poll_error.percentile(100), 1e-6)},
                {"slo_scale", plan.media.slo_scale},
                {"shapes", std::move(shapes)},
                {"benchmark_params", parameters_data(result, point)}});
  return data;
}

/// Returns vLLM's arrays, which have an item for each request. Times are in seconds.
Object arrays_data(const LoadResult& result, const LoadPoint& point) {
  const auto array = [&](auto&& value_of) {
    List values;
    for (const Measurement& request : point.round.requests) values.emplace_back(value_of(request));
    return values;
  };
  Object data{
      {"start_times",
       array([&](auto& request) { return in_seconds(request.due - point.round.start); })},
      {"latencies", array([](auto& request) { return in_seconds(request.latency()); })},
      {"queue_times", array([](auto& request) { return in_seconds(request.sent - request.due); })},
      {"errors",
       array([](auto& request) { return request.ended ? request.reason : "interrupted"; })}};
  if (!is_text(result.plan.api)) return data;
  append(data, {{"input_lens",
                 array([](auto& request) { return integer_if_whole(request.input_tokens); })},
                {"output_lens",
                 array([](auto& request) { return integer_if_whole(request.output_tokens); })},
                {"ttfts", array([](auto& request) { return in_seconds(request.ttft()); })},
                {"itls", array([](const Measurement& request) {
                   List gaps;
                   for (std::size_t i = 1; i < request.outputs.size(); ++i) {
                     gaps.push_back(in_seconds(request.outputs[i] - request.outputs[i - 1]));
                   }
                   return gaps;
                 })}});
  if (result.plan.keeps_text) {
    data.push_back({"generated_texts", array([](auto& request) { return request.text; })});
  }
  return data;
}

}  // namespace

Object point_data(const LoadResult& result, const LoadPoint& point, bool detailed) {
  const LoadFigures& figures = point.figures;
  Object data = setting_data(result, point);
  List faults;
  for (const auto& [fault, reason, count] : figures.faults) {
    faults.emplace_back(Object{{"kind", name_of(fault)}, {"reason", reason}, {"count", count}});
  }
  append(data, {{"duration", figures.seconds},
                {"completed", figures.completed},
                {"failed", figures.failed},
                {"unfinished", figures.unfinished},
                {"request_throughput", figures.request_rate()},
                {"request_goodput", figures.per_second(figures.good)},
                {"slo_attainment_rate", figures.attainment()},
                {"slo_met_success", figures.good},
                {"max_concurrent_requests", figures.peak_concurrency}});
  if (is_text(result.plan.api)) {
    append(data, text_data(point, result.plan));
  } else {
    append(data, media_data(result, point));
  }
  append(data, statistics_data("e2el", figures.latency, result.plan));
  append(data, statistics_data("client_queue_time", figures.queue, result.plan));
  append(data, statistics_data("send_lag", figures.send_lag, result.plan));
  append(data, {{"intervals", intervals_data(figures, result.plan)},
                {"client_threads", point.round.threads},
                {"client_cpu_ns", point.round.cpu},
                {"client_busiest", point.round.peak_busy_share},
                {"failures", std::move(faults)}});
  if (result.plan.search != SearchFor::kNothing) {
    data.push_back(
        {"search", Object{{"highest", integer_if_whole(result.search.highest)},
                          {"lowest_missed", integer_if_whole(result.search.lowest_missed)},
                          {"attainment", result.plan.attainment}}});
  }
  List listed;
  for (const Warnings* warnings : {&point.warnings, &result.warnings}) {
    for (const auto& [code, message] : *warnings) {
      listed.emplace_back(Object{{"code", code}, {"message", message}});
    }
  }
  data.push_back({"doubts", std::move(listed)});
  if (detailed) {
    append(data, arrays_data(result, point));
    data.push_back({"requests", requests_data(result, point)});
  }
  // The user's own keys never stand in for a figure.
  for (const auto& [name, value] : result.plan.metadata) {
    if (find(data, name) == nullptr) data.push_back({name, value});
  }
  return data;
}

List requests_data(const LoadResult& result, const LoadPoint& point) {
  List rows;
  for (const Measurement& request : point.round.requests) {
    std::optional<Nanos> ended;
    const char* status = "unfinished";
    if (request.ended) {
      ended = *request.ended - point.round.start;
      status = request.succeeded() ? "completed" : "failed";
    }
    Object row{{"status", status},
               {"kind", null_if_empty(name_of(request.fault))},
               {"reason", null_if_empty(request.reason)},
               {"due_ns", request.due - point.round.start},
               {"sent_ns", request.sent - point.round.start},
               {"ended_ns", ended},
               {"latency_ns", request.latency()},
               {"bytes", request.bytes}};
    if (is_text(result.plan.api)) {
      append(row, {{"ttft_ns", request.ttft()},
                   {"tpot_ns", request.tpot()},
                   {"input_tokens", integer_if_whole(request.input_tokens)},
                   {"output_tokens", integer_if_whole(request.output_tokens)},
                   {"cached_tokens", integer_if_whole(request.cached_tokens)},
                   {"reusable_tokens", integer_if_whole(request.reusable_tokens)},
                   {"conversation", request.conversation},
                   {"turn", request.turn + 1}});
    } else {
      List stages;
      for (const auto& [name, time] : request.stages) {
        stages.emplace_back(Object{{"name", name}, {"ns", time}});
      }
      append(row, {{"shape", request.shape},
                   {"inference_ns", request.server_time},
                   {"poll_error_ns", request.poll_error},
                   {"peak_bytes", integer_if_whole(request.peak_bytes)},
                   {"stages", std::move(stages)}});
    }
    rows.emplace_back(std::move(row));
  }
  return rows;
}

}  // namespace laptime
