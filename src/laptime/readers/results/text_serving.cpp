// The results of `vllm bench serve`, of its forerunner, and of SGLang's bench_serving.
#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

// A rate and the totals that it comes from may differ by this much, as their clocks do.
constexpr double kMostRateError = 0.02;

// Those of the tokens in and the tokens out, together.
constexpr double kTokenMixTolerance = 0.15;

struct ServingKey {
  const char* key;
  Metric metric;
};

constexpr auto kServingKeys = std::to_array<ServingKey>({
    {"mean_e2el_ms", Metric::kTime},
    {"mean_e2e_latency_ms", Metric::kTime},
    {"median_e2el_ms", Metric::kMedianTime},
    {"median_e2e_latency_ms", Metric::kMedianTime},
    {"p95_e2el_ms", Metric::kP95Time},
    {"p95_e2e_latency_ms", Metric::kP95Time},
    {"p99_e2el_ms", Metric::kP99Time},
    {"p99_e2e_latency_ms", Metric::kP99Time},
    {"mean_ttft_ms", Metric::kTtft},
    {"median_ttft_ms", Metric::kMedianTtft},
    {"p99_ttft_ms", Metric::kP99Ttft},
    {"mean_tpot_ms", Metric::kTpot},
    {"median_tpot_ms", Metric::kMedianTpot},
    {"p99_tpot_ms", Metric::kP99Tpot},
    {"mean_itl_ms", Metric::kItl},
    {"output_throughput", Metric::kTokens},
    {"total_token_throughput", Metric::kTotalTokens},
    {"total_throughput", Metric::kTotalTokens},
    {"request_throughput", Metric::kItems},
});

/// `--metadata` lies among the results, as text.
void add_metadata(const Value& document, Run& result) {
  static const RE2 own(
      "date|backend|timestamp|endpoint_type|label|tag|tokenizer_id|concurrency|(random|sharegpt)_.*"
      "|"
      "(mean|median|std|total|p[\\d.]+)_.*|request_goodput:?");
  for (const auto& [key, value] : members_of(document)) {
    const bool is_text = value.as<std::string>() != nullptr;
    if (RE2::FullMatch(key, own) ||
        (!is_text && (!value.number() || fact_name(key).role == FactRole::kSetting))) {
      continue;
    }
    set_fact(result.facts, key, redact(key, text_of(value)));
  }
}

void add_request_counts(const Value& document, Run& result) {
  result.completed = at(document, "completed").number();
  result.duration = at(document, "duration").number();
  result.failed = at(document, "failed").number();
  if (!result.completed) return;
  const std::optional<double> asked = at(document, "num_prompts").number();
  const List& errors = items_of(at(document, "errors"));
  if (!result.failed && asked >= result.completed) result.failed = *asked - *result.completed;
  if (!result.failed && !errors.empty()) {
    result.failed = static_cast<double>(
        std::ranges::count_if(errors, [](const Value& error) { return !text_of(error).empty(); }));
  }
  if (asked >= result.completed) return;
  // Runs of other lengths are no repeats. With an amount, it is only what completed.
  const double sent = *result.completed + result.failed.value_or(0);
  set_fact(result.facts, "num_prompts", text_of(sent),
           result.failed ? Fact{} : Fact{.amount = sent, .tolerance = kMostFailedRequests});
}

void add_lengths(const Value& document, Run& result) {
  const std::optional<double> input = at(document, "total_input_tokens").number();
  const std::optional<double> output = at(document, "total_output_tokens").number();
  std::optional<double> requests = result.completed;
  if (const auto sent = at(document, "num_prompts").number(); sent && !requests) {
    requests = *sent - result.failed.value_or(0);
  }
  if (!(requests > 0)) {
    // SGLang's first versions give no count of requests.
    if (text_of(at(document, "dataset_name")) != "random") {
      return set_token_mix(result, input, output);
    }
    set_length(result, "input_tokens", at(document, "random_input_len").number());
    set_length(result, "output_tokens", at(document, "random_output_len").number());
    return;
  }
  if (input) set_length(result, "input_tokens", *input / *requests);
  if (output) set_length(result, "output_tokens", *output / *requests);
  if (!input && !output) set_token_mix(result);
  // Embedding a text, or drawing it, is other work than continuing it.
  const bool reads_only =
      input > 0 && result.duration > 0 && result.value(Metric::kTotalTokens) &&
      *result.value(Metric::kTotalTokens) * *result.duration < *input * (1 + kMostRateError);
  if (!result.value(Metric::kTokens) && (output == 0 || (!output && reads_only))) {
    set_fact(result.facts, "output_tokens", "0", {.amount = 0});
  }
}

/// Older versions leave out rates that follow from their totals.
void add_missing_rates(const Value& document, Run& result) {
  if (!(result.duration > 0)) return;
  const std::optional<double> input = at(document, "total_input_tokens").number();
  const std::optional<double> output = at(document, "total_output_tokens").number();
  const auto derive = [&](Metric metric, std::optional<double> total) {
    if (!result.value(metric)) result.set(metric, total, 1 / *result.duration);
  };
  derive(Metric::kItems, result.completed);
  derive(Metric::kTokens, output);
  if (input && output) derive(Metric::kTotalTokens, *input + *output);
  const std::optional<double> stated = result.value(Metric::kTokens);
  if (output > 0 && stated &&
      std::abs(*output / *stated - *result.duration) >
          kMostRateError * *result.duration + kPrintedRounding) {
    result.doubts.push_back(
        {"contradiction", Severity::kWarning,
         fmt::format("states {} tokens/s, but its tokens over its duration are {}",
                     format_number(*stated), format_number(*output / *result.duration))});
  }
}

/// SGLang counts the tokens that it asked for where a server reports none, and counts those in the
/// text beside them.
void check_replies(const Value& document, Run& result) {
  const std::optional<double> counted = at(document, "total_output_tokens").number();
  const std::optional<double> in_text = at(document, "total_output_tokens_retokenized").number();
  if (counted > 0 && in_text) result.text_share = *in_text / *counted;
  if (at(document, "mean_itl_ms").number() == 0 && result.number("output_tokens") > 1 &&
      at(document, "laptime_load").is_null()) {
    result.doubts.push_back(
        {"itl", Severity::kWarning,
         "has an ITL of 0: its replies came all at once, so its TTFT and TPOT are not a stream's"});
  }
}

/// SGLang's keys before version 0.2.15. Its times were in milliseconds then too.
Value with_current_keys(const Value& document) {
  static const std::map<std::string, std::string> renamed{
      {"total_input", "total_input_tokens"},
      {"total_output", "total_output_tokens"},
      {"total_output_retokenized", "total_output_tokens_retokenized"},
      {"mean_e2e_latency", "mean_e2e_latency_ms"},
      {"median_e2e_latency", "median_e2e_latency_ms"},
      {"median_ttft", "median_ttft_ms"},
      {"median_itl", "median_itl_ms"},
      {"output_token_throughput", "output_throughput"},
      {"benchmark_duration", "duration"}};
  Object members = members_of(document);
  for (Member& member : members) {
    if (renamed.contains(member.key)) member.key = renamed.at(member.key);
  }
  return members;
}

}  // namespace

void set_length(Run& result, const std::string& name, std::optional<double> tokens) {
  if (tokens > 0) {
    set_fact(result.facts, name, fmt::format("{:.0f}", *tokens), {.amount = tokens});
  }
}

void set_token_mix(Run& result, std::optional<double> input, std::optional<double> output) {
  if (!input || !output) {
    output = result.value(Metric::kTokens);
    input = result.value(Metric::kTotalTokens).value_or(0) - output.value_or(0);
  }
  if (!(input > 0 && output > 0)) return;
  const double mix = input.value_or(0) / output.value_or(1);
  result.facts["input_per_output"] = {FactRole::kShape, format_number(mix), mix,
                                      kTokenMixTolerance};
}

void mark_as_summary(Run& result) {
  result.is_summary = true;
  for (auto& [metric, figure] : result.figures) {
    figure.rounding = is_time(metric) ? kPrintedRounding / 1e3 : kPrintedRounding;
    if (is_rate(metric) && result.duration > 0) {
      figure.rounding += figure.value * kPrintedRounding / *result.duration;
    }
  }
  // "0.01 requests/s" says much less than a count over a duration does.
  const std::optional<double> rate = result.value(Metric::kItems);
  if (!rate || !result.completed || !(result.duration > rate)) return;
  Figure& figure = result.figures.at(Metric::kItems);
  const double exact = *result.completed / *result.duration;
  if (std::abs(exact - *rate) <= figure.rounding) figure.value = exact;
}

Run serving_result(const Value& document) {
  const bool by_sglang =
      !at(document, "total_output_tokens_retokenized").is_null() ||
      (at(document, "model_id").is_null() && !at(document, "input_throughput").is_null());
  Run result{.name = text_of(at(document, by_sglang ? "tag" : "label")),
             .format = by_sglang ? "sglang" : "vllm",
             .item = "request",
             .serves = true};
  for (const auto& [key, metric] : kServingKeys) {
    result.set(metric, at(document, key).number(), is_time(metric) ? 1e-3 : 1);
  }
  for (const auto& [key, metric] :
       {std::pair("std_ttft_ms", Metric::kTtft), {"std_tpot_ms", Metric::kTpot}}) {
    if (const auto deviation = at(document, key).number()) {
      result.deviations[metric] = *deviation / 1e3;
    }
  }
  // To SGLang's client a back end is a kind of server, and to vLLM's a protocol.
  if (by_sglang) set_fact(result.facts, "engine", text_of(at(document, "backend")));
  add_server_info(at(document, "server_info"), result);
  add_metadata(document, result);
  if (!result.facts.contains("request_rate") &&
      find(members_of(document), "request_rate") != nullptr) {
    set_fact(result.facts, "request_rate", "inf");  // which Python writes as Infinity
  }
  const bool speculates = at(document, "accept_length").number() > 1 ||
                          at(document, "spec_decode_num_drafts").number() > 0 ||
                          at(document, "spec_decode_acceptance_rate").number() > 0 ||
                          at(document, "spec_decode_acceptance_length").number() > 1;
  if (speculates && !result.facts.contains("speculation")) {
    set_fact(result.facts, "speculation", "on");
  }
  add_request_counts(document, result);
  add_missing_rates(document, result);
  add_lengths(document, result);
  check_replies(document, result);
  result.headline = result.value(Metric::kTokens) ? Metric::kTokens : Metric::kItems;
  add_media(document, result);
  if (const auto warmups = at(document, "num_warmups").number()) result.warmed_up = *warmups > 0;
  return result;
}

std::optional<Run> read_text_serving(const Value& document) {
  if (at(document, "total_output_retokenized").number()) {
    return serving_result(with_current_keys(document));
  }
  const bool has_rate =
      at(document, "request_throughput").number() || at(document, "output_throughput").number();
  if (!at(document, "completed").number() || !has_rate) return std::nullopt;
  return serving_result(document);
}

}  // namespace laptime
