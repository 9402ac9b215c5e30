// Reads the JSON of `vllm bench latency` and `throughput`, and of SGLang's bench_one_batch and
// bench_offline_throughput.
#include "laptime/readers/results/offline.h"

#include <fmt/format.h>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/readers/results/format_table.h"
#include "laptime/readers/results/lookups.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

// The same as the tolerance of a prompt's tokens.
constexpr double kTotalLengthTolerance = 0.05;

Run vllm_latency_result(const Value& document) {
  Run result = batch_result("vllm-latency");
  const std::vector<double> samples = positive_numbers_in(at(document, "latencies"));
  if (samples.empty()) {
    result.set(Metric::kTime, at(document, "avg_latency").number());
  } else {
    result.figures[Metric::kTime] = figure_of(samples);
  }
  result.set(Metric::kMedianTime, at(document, {"percentiles", "50"}).number());
  result.set(Metric::kP99Time, at(document, {"percentiles", "99"}).number());
  return result;
}

/// vLLM's tokens here include the prompts', so their rate is that of all tokens.
Run vllm_throughput_result(const Value& document) {
  Run result = prompts_result("vllm-throughput");
  const double prompts = at(document, "num_requests").number().value_or(0);
  const double seconds = at(document, "elapsed_time").number().value_or(0);
  const double tokens = at(document, "total_num_tokens").number().value_or(0);
  if (!(seconds > 0 && prompts > 0)) return result;
  result.completed = prompts;
  result.duration = seconds;
  result.set(Metric::kTotalTokens, tokens / seconds);
  result.set(Metric::kItems, prompts / seconds);
  set_fact(result.facts, "num_prompts", text_of(prompts));
  set_total_length(result, tokens / prompts);
  return result;
}

/// Through a server, SGLang's `output_throughput` leaves out the prefill. So the rates are worked
/// out from the time.
Run sglang_batch_result(const Value& document) {
  const auto number = [&](const char* key) { return at(document, key).number(); };
  const bool through_server = number("latency").has_value();
  Run result = batch_result(through_server ? "sglang-batch-server" : "sglang-batch");
  if (const std::string name = text_of(at(document, "run_name")); name != "default") {
    result.name = name;
  }
  result.set(Metric::kTime, number(through_server ? "latency" : "total_latency"));
  std::optional<double> first_token = number("last_ttft");
  if (!first_token) first_token = number("prefill_latency");
  result.set(Metric::kTtft, first_token);
  result.set(Metric::kMedianTpot, number("median_decode_latency"));

  const double batch = number("batch_size").value_or(0);
  const std::optional<double> generated = number("total_output_tokens");
  std::optional<double> output = number("output_len");
  if (generated && batch > 0) output = *generated / batch;  // a reply may stop early
  set_batch_shape(result, batch, number("input_len"), output);
  if (number("acc_length") > 1) set_fact(result.facts, "speculation", "on");
  return result;
}

Run sglang_offline_result(const Value& document) {
  Object members = members_of(document);
  append(members, {{"completed", at(document, "successful_requests")},
                   {"duration", at(document, "total_latency")}});
  return as_sglang_offline(serving_result(members));
}

/// Newer versions name the model, and people's scripts add what they varied.
void add_known_facts(const Value& document, Run& result) {
  for (const auto& [key, value] : members_of(document)) {
    const FactName fact = fact_name(key);
    if (fact.role == FactRole::kSetting || key == "backend" || result.facts.contains(fact.name)) {
      continue;
    }
    if (value.number() || value.as<std::string>() != nullptr) {
      set_fact(result.facts, key, redact(key, text_of(value)));
    }
  }
}

std::vector<Run> read_offline(const Value& document) {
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
  if (result.figures.empty()) return {};
  add_known_facts(document, result);
  return {std::move(result)};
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

Run as_sglang_offline(Run result) {
  result.format = "sglang-offline";
  result.item = "prompt";
  result.serves = false;
  result.failed = 0;
  result.facts.erase("engine");
  const std::optional<double> input = result.number("input_tokens");
  const std::optional<double> output = result.number("output_tokens");
  if (input && output) set_total_length(result, *input + *output);
  return result;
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
  const double time_rounding = result.figures.at(Metric::kTime).rounding;
  for (auto& [metric, figure] : result.figures) {
    if (is_rate(metric)) figure.rounding = figure.value * time_rounding / *seconds;
  }
}

void set_total_length(Run& result, double tokens) {
  result.facts["total_tokens"] = {FactRole::kShape, fmt::format("{:.0f}", tokens), tokens,
                                  kTotalLengthTolerance};
}

ResultFormat offline_format() {
  return {
      .key_pairs = {{"avg_latency", "latencies"},
                    {"total_num_tokens", "elapsed_time"},
                    {"prefill_latency", "input_len"},
                    {"overall_throughput", "input_len"},
                    {"successful_requests", "total_latency"}},
      .read_json = read_offline,
  };
}

}  // namespace laptime
