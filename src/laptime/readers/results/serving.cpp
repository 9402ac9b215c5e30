#include "laptime/readers/results/serving.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/units.h"
#include "laptime/model/fact_rules.h"

namespace laptime {
namespace {

// Consoles and CSV files have two decimals.
constexpr double kPrintedRounding = 0.005;
// A rate and the totals that it comes from may differ by this share, as their clocks do.
constexpr double kMaxRateError = 0.02;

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

constexpr auto kDeviationKeys =
    std::to_array<ServingKey>({{"std_ttft_ms", Metric::kTtft}, {"std_tpot_ms", Metric::kTpot}});

bool is_from_sglang(const Value& document) {
  if (!at(document, "total_output_tokens_retokenized").is_null()) return true;
  return at(document, "model_id").is_null() && !at(document, "input_throughput").is_null();
}

void add_serving_figures(const Value& document, Run& result) {
  for (const auto& [key, metric] : kServingKeys) {
    result.set(metric, at(document, key).number(), is_time(metric) ? 1e-3 : 1);
  }
  for (const auto& [key, metric] : kDeviationKeys) {
    if (const auto deviation = at(document, key).number()) {
      result.deviations[metric] = *deviation / 1e3;
    }
  }
}

/// vLLM saves its `--metadata` as text among its other keys. A number is a fact only if its key is
/// a known fact's, since the others are figures.
void add_metadata(const Value& document, Run& result) {
  static const RE2 no_fact(
      "date|backend|timestamp|endpoint_type|label|tag|tokenizer_id|concurrency|"
      R"((random|sharegpt)_.*|(mean|median|std|total|p[\d.]+)_.*|request_goodput:?)");
  for (const auto& [key, value] : members_of(document)) {
    if (RE2::FullMatch(key, no_fact)) continue;
    const bool is_text = value.as<std::string>() != nullptr;
    const bool is_known_number = value.number() && fact_name(key).role != FactRole::kSetting;
    if (is_text || is_known_number) set_fact(result.facts, key, redact(key, text_of(value)));
  }
  // Python writes an unlimited rate as Infinity, which is read as null.
  if (!result.facts.contains("request_rate") &&
      find(members_of(document), "request_rate") != nullptr) {
    set_fact(result.facts, "request_rate", "inf");
  }
}

bool shows_speculation(const Value& document) {
  return at(document, "accept_length").number() > 1 ||
         at(document, "spec_decode_num_drafts").number() > 0 ||
         at(document, "spec_decode_acceptance_rate").number() > 0 ||
         at(document, "spec_decode_acceptance_length").number() > 1;
}

void add_request_counts(const Value& document, Run& result) {
  const std::optional<double> completed = at(document, "completed").number();
  result.completed = completed;
  result.duration = at(document, "duration").number();
  result.failed = at(document, "failed").number();
  if (!completed) return;
  const std::optional<double> asked = at(document, "num_prompts").number();
  if (asked && *asked >= *completed) {
    if (!result.failed) result.failed = *asked - *completed;
    return;
  }
  const List& errors = items_of(at(document, "errors"));  // empty text for each that succeeded
  if (!result.failed && !errors.empty()) {
    result.failed = static_cast<double>(
        std::ranges::count_if(errors, [](const Value& error) { return !text_of(error).empty(); }));
  }
  // Runs of other numbers of prompts are no repeats. Where failures are unknown, this number is
  // only of those that completed, so it gets a tolerance.
  const double sent = *completed + result.failed.value_or(0);
  Fact marks;
  if (!result.failed) marks = {.amount = sent, .tolerance = kMaxFailedShare};
  set_fact(result.facts, "num_prompts", text_of(sent), marks);
}

/// Returns how many requests the totals of tokens are of, or 0 if that is unknown.
double successful_requests(const Value& document, const Run& result) {
  if (result.completed) return *result.completed;
  const std::optional<double> sent = at(document, "num_prompts").number();
  if (!sent) return 0;
  return *sent - result.failed.value_or(0);
}

/// Tells whether the rate of all tokens accounts for no more than the `input` tokens.
bool counts_only_input(const Run& result, double input) {
  const std::optional<double> rate = result.value(Metric::kTotalTokens);
  const double duration = result.duration.value_or(0);
  return rate && input > 0 && duration > 0 && *rate * duration < input * (1 + kMaxRateError);
}

void add_lengths(const Value& document, Run& result) {
  const std::optional<double> input = at(document, "total_input_tokens").number();
  const std::optional<double> output = at(document, "total_output_tokens").number();
  const double requests = successful_requests(document, result);
  if (!(requests > 0)) {
    // SGLang's first versions give no count of requests.
    if (text_of(at(document, "dataset_name")) == "random") {
      set_length(result, "input_tokens", at(document, "random_input_len").number());
      set_length(result, "output_tokens", at(document, "random_output_len").number());
    } else {
      set_token_mix(result, input, output);
    }
    return;
  }
  if (input) set_length(result, "input_tokens", *input / requests);
  if (output) set_length(result, "output_tokens", *output / requests);
  if (!input && !output) set_token_mix(result);
  // Embedding a text, or drawing it, is other work than continuing it.
  const bool has_no_output =
      output == 0 || (!output && counts_only_input(result, input.value_or(0)));
  if (has_no_output && !result.value(Metric::kTokens)) {
    set_fact(result.facts, "output_tokens", "0", {.amount = 0});
  }
}

/// Works out the rates that older versions leave out, and checks the one that is stated.
void add_missing_rates(const Value& document, Run& result) {
  const double duration = result.duration.value_or(0);
  if (!(duration > 0)) return;
  const std::optional<double> input = at(document, "total_input_tokens").number();
  const std::optional<double> output = at(document, "total_output_tokens").number();
  const auto derive = [&](Metric metric, std::optional<double> total) {
    if (!result.value(metric)) result.set(metric, total, 1 / duration);
  };
  derive(Metric::kItems, result.completed);
  derive(Metric::kTokens, output);
  if (input && output) derive(Metric::kTotalTokens, *input + *output);

  const double tokens = output.value_or(0);
  const std::optional<double> stated = result.value(Metric::kTokens);
  if (!stated || !(tokens > 0)) return;
  if (std::abs(tokens / *stated - duration) > kMaxRateError * duration + kPrintedRounding) {
    result.doubts.push_back(
        {"contradiction", Severity::kWarning,
         fmt::format("states {} tokens/s, but its tokens over its duration are {}",
                     format_number(*stated), format_number(tokens / duration))});
  }
}

void check_replies(const Value& document, Run& result) {
  // Where a server reports no tokens, SGLang counts those that it asked for. Beside them it counts
  // those that are really in the text.
  const double counted = at(document, "total_output_tokens").number().value_or(0);
  const std::optional<double> in_text = at(document, "total_output_tokens_retokenized").number();
  if (counted > 0 && in_text) result.text_share = *in_text / counted;
  if (at(document, "mean_itl_ms").number() == 0 && result.number("output_tokens") > 1 &&
      at(document, "laptime_load").is_null()) {
    result.doubts.push_back(
        {"itl", Severity::kWarning,
         "has an ITL of 0: its replies came all at once, so its TTFT and TPOT are not a stream's"});
  }
}

}  // namespace

void set_length(Run& result, const std::string& name, std::optional<double> tokens) {
  if (tokens && *tokens > 0) {
    set_fact(result.facts, name, fmt::format("{:.0f}", *tokens), {.amount = tokens});
  }
}

void set_token_mix(Run& result, std::optional<double> input, std::optional<double> output) {
  double tokens_out = result.value(Metric::kTokens).value_or(0);
  double tokens_in = result.value(Metric::kTotalTokens).value_or(0) - tokens_out;
  if (input && output) {
    tokens_in = *input;
    tokens_out = *output;
  }
  if (!(tokens_in > 0 && tokens_out > 0)) return;
  const double mix = tokens_in / tokens_out;
  result.facts["input_per_output"] = {FactRole::kShape, format_number(mix), mix,
                                      rule_for("input_per_output").tolerance};
}

void mark_as_summary(Run& result) {
  result.is_summary = true;
  const double duration = result.duration.value_or(0);
  for (auto& [metric, figure] : result.figures) {
    figure.rounding = kPrintedRounding;
    if (is_time(metric)) figure.rounding /= 1e3;
    // A rate may have been worked out from the duration, which is rounded too.
    if (is_rate(metric) && duration > 0) {
      figure.rounding += figure.value * kPrintedRounding / duration;
    }
  }
  // "0.01 requests/s" says much less than a count over a duration does. Both have two decimals, so
  // the larger has more digits.
  const std::optional<double> rate = result.value(Metric::kItems);
  const std::optional<double> completed = result.completed;
  if (!rate || !completed || !(duration > *rate)) return;
  Figure& figure = result.figures.at(Metric::kItems);
  const double exact = *completed / duration;
  if (std::abs(exact - *rate) <= figure.rounding) figure.value = exact;
}

Run serving_result(const Value& document) {
  Run result{.format = "vllm", .item = "request", .serves = true};
  if (is_from_sglang(document)) {
    result.name = text_of(at(document, "tag"));
    result.format = "sglang";
    // To SGLang's client a back end is a kind of server, whereas to vLLM's it is a protocol.
    set_fact(result.facts, "engine", text_of(at(document, "backend")));
  } else {
    result.name = text_of(at(document, "label"));
  }
  add_serving_figures(document, result);
  add_server_info(at(document, "server_info"), result);
  add_metadata(document, result);
  if (shows_speculation(document) && !result.facts.contains("speculation")) {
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

}  // namespace laptime
