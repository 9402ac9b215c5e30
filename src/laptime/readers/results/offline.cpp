// Benchmarks of an engine without a server: `vllm bench latency` and `throughput`, and SGLang's
// bench_one_batch and bench_offline_throughput. Their items are batches and prompts, so that they
// never rank beside a server's requests.
#include "laptime/readers/results/offline.h"

#include <fmt/format.h>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

// As for the tokens of a prompt.
constexpr double kTotalLengthTolerance = 0.05;

Run vllm_latency_result(const Value& document) {
  Run result = batch_result("vllm-latency");
  std::vector<double> samples;
  for (const Value& latency : items_of(at(document, "latencies"))) {
    if (latency.number() > 0) samples.push_back(*latency.number());
  }
  result.set(Metric::kTime, at(document, "avg_latency").number());
  if (!samples.empty()) result.figures[Metric::kTime] = figure_of(samples);
  result.set(Metric::kMedianTime, at(document, {"percentiles", "50"}).number());
  result.set(Metric::kP99Time, at(document, {"percentiles", "99"}).number());
  return result;
}

/// Its `tokens_per_second` counts the prompts' tokens too.
Run vllm_throughput_result(const Value& document) {
  Run result = prompts_result("vllm-throughput");
  result.completed = at(document, "num_requests").number();
  result.duration = at(document, "elapsed_time").number();
  const std::optional<double> tokens = at(document, "total_num_tokens").number();
  if (!(result.duration > 0 && result.completed > 0 && tokens)) return result;
  result.set(Metric::kTotalTokens, *tokens / *result.duration);
  result.set(Metric::kItems, *result.completed / *result.duration);
  set_fact(result.facts, "num_prompts", text_of(result.completed));
  set_total_length(result, *tokens / *result.completed);
  return result;
}

/// Through a server, its `output_throughput` leaves out the prefill, so the rates are worked out.
Run sglang_batch_result(const Value& document) {
  const auto number = [&](const char* key) { return at(document, key).number(); };
  Run result = batch_result(number("latency") ? "sglang-batch-server" : "sglang-batch");
  if (const std::string name = text_of(at(document, "run_name")); name != "default") {
    result.name = name;
  }
  result.set(Metric::kTime, number("latency") ? number("latency") : number("total_latency"));
  result.set(Metric::kTtft, number("last_ttft") ? number("last_ttft") : number("prefill_latency"));
  result.set(Metric::kMedianTpot, number("median_decode_latency"));
  std::optional<double> output = number("output_len");
  if (number("total_output_tokens") && number("batch_size") > 0) {
    output = *number("total_output_tokens") / *number("batch_size");  // a reply may stop early
  }
  set_batch_shape(result, number("batch_size"), number("input_len"), output);
  if (number("acc_length") > 1) set_fact(result.facts, "speculation", "on");
  return result;
}

Run sglang_offline_result(const Value& document) {
  Object members = members_of(document);
  append(members, {{"completed", at(document, "successful_requests")},
                   {"duration", at(document, "total_latency")}});
  return as_offline_throughput(serving_result(members));
}

}  // namespace

Run batch_result(const char* format) {
  Run result{.format = format, .headline = Metric::kTime, .item = "batch"};
  set_fact(result.facts, "dataset", "random");
  return result;
}

Run prompts_result(const char* format) {
  return {.format = format, .headline = Metric::kTotalTokens, .item = "prompt", .failed = 0};
}

void set_batch_shape(Run& result, std::optional<double> batch, std::optional<double> input,
                     std::optional<double> output) {
  if (batch > 0) set_fact(result.facts, "batch", text_of(batch));
  set_length(result, "input_tokens", input);
  set_length(result, "output_tokens", output);
  const std::optional<double> seconds = result.value(Metric::kTime);
  if (!seconds || !batch || !input || !output) return;
  result.set(Metric::kTokens, *batch * *output / *seconds);
  result.set(Metric::kTotalTokens, *batch * (*input + *output) / *seconds);
  for (auto& [metric, figure] : result.figures) {
    if (!is_rate(metric)) continue;
    figure.rounding = figure.value * result.figures.at(Metric::kTime).rounding / *seconds;
  }
}

void set_total_length(Run& result, double tokens) {
  result.facts["total_tokens"] = {FactRole::kShape, fmt::format("{:.0f}", tokens), tokens,
                                  kTotalLengthTolerance};
}

Run as_offline_throughput(Run served) {
  served.format = "sglang-offline";
  served.item = "prompt";
  served.serves = false;
  served.failed = 0;
  served.facts.erase("engine");
  if (served.number("input_tokens") && served.number("output_tokens")) {
    set_total_length(served, *served.number("input_tokens") + *served.number("output_tokens"));
  }
  return served;
}

std::optional<Run> read_offline(const Value& document) {
  const auto has = [&](const char* key) { return at(document, key).number().has_value(); };
  Run result;
  if (has("avg_latency") && at(document, "latencies").as<List>() != nullptr) {
    result = vllm_latency_result(document);
  } else if (has("total_num_tokens") && has("elapsed_time")) {
    result = vllm_throughput_result(document);
  } else if (has("batch_size") && has("input_len") &&
             (has("prefill_latency") || has("overall_throughput"))) {
    result = sglang_batch_result(document);
  } else if (has("successful_requests") && has("total_latency")) {
    result = sglang_offline_result(document);
  }
  if (result.figures.empty()) return std::nullopt;
  // Newer versions name the model, and people's scripts add what they varied.
  for (const auto& [key, value] : members_of(document)) {
    const auto [name, role] = fact_name(key);
    const bool is_plain = value.number() || value.as<std::string>() != nullptr;
    if (is_plain && role != FactRole::kSetting && key != "backend" &&
        !result.facts.contains(name)) {
      set_fact(result.facts, key, redact(key, text_of(value)));
    }
  }
  return result;
}

}  // namespace laptime
