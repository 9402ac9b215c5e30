// GuideLLM's benchmarks.json, of each version: a result for each load, over its successful
// requests.
//
// Its "inter token latency" is what vLLM calls TPOT. Its own "time per output token" includes the
// wait for the first token, and is not used; nor is its rate of all tokens, which before version
// 0.4 is not their count over the time.
#include <fmt/format.h>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/results/pasted.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

// The requests that are running when time is up are in no figure. A few always are.
constexpr double kMostIncomplete = 0.1;

/// The first that is not null. Each version keeps its settings elsewhere.
const Value& first_present(std::initializer_list<std::reference_wrapper<const Value>> values) {
  static const Value none;
  for (const Value& value : values) {
    if (!value.is_null()) return value;
  }
  return none;
}

void add_guidellm_load(const Value& strategy, const std::string& kind, Object& keys) {
  if (kind == "synchronous") {
    keys.push_back({"max_concurrency", 1});
  } else if (kind == "concurrent") {
    keys.push_back({"max_concurrency", at(strategy, "streams")});
  } else if (kind == "throughput") {
    append(keys, {{"request_rate", "inf"}, {"max_concurrency", at(strategy, "max_concurrency")}});
  } else if (const auto rate = at(strategy, "rate").number()) {
    // A sweep works out its rates, to all of a double's digits.
    append(keys, {{"request_rate", parse_number<double>(fmt::format("{:.4g}", *rate))},
                  {"arrivals", kind}});
  }
}

/// Made-up prompts are called "random", as vLLM calls its own.
void add_guidellm_data(const Value& data, Object& keys) {
  const List& several = items_of(data);
  const std::string text = text_of(several.size() == 1 ? several[0] : data);
  const bool is_made_up = contains(text, "prompt_tokens") && !contains(text, "_column");
  keys.push_back({"dataset_name", is_made_up ? "random" : redact(text)});
}

void add_guidellm_times(const Value& metrics, Object& keys) {
  for (const auto& [metric, name, scale] : {std::tuple("request_latency", "e2el", 1e3),
                                            {"time_to_first_token_ms", "ttft", 1.0},
                                            {"inter_token_latency_ms", "tpot", 1.0}}) {
    const Value& times = at(metrics, {metric, "successful"});
    for (const auto& [prefix, value] : {std::pair("mean", at(times, "mean").number()),
                                        {"median", at(times, "median").number()},
                                        {"std", at(times, "std_dev").number()},
                                        {"p95", at(times, {"percentiles", "p95"}).number()},
                                        {"p99", at(times, {"percentiles", "p99"}).number()}}) {
      if (value) keys.push_back({fmt::format("{}_{}_ms", prefix, name), *value * scale});
    }
  }
}

Run guidellm_result(const Object& keys, std::optional<double> input, std::optional<double> output) {
  Run result = serving_result(keys);
  result.format = "guidellm";
  result.facts.erase("num_prompts");  // it mostly runs for a time, so a faster server gets more
  set_length(result, "input_tokens", input);
  set_length(result, "output_tokens", output);
  if (input && output > 0) {
    result.set(Metric::kTotalTokens, result.value(Metric::kTokens), (*input + *output) / *output);
  }
  return result;
}

Run guidellm_benchmark(const Value& report, const Value& benchmark) {
  const Value& metrics = at(benchmark, "metrics");
  const Value& config = at(benchmark, "config");
  const auto mean_of = [&](const char* metric) {
    return at(metrics, {metric, "successful", "mean"}).number();
  };
  const Value& totals =
      first_present({at(metrics, "request_totals"), at(benchmark, "request_totals")});
  const Value& strategy =
      first_present({at(config, "strategy"), at(benchmark, {"args", "strategy"}),
                     at(benchmark, {"scheduler", "strategy"})});
  Object keys{{"model_id", first_present({at(config, {"backend", "model"}),
                                          at(benchmark, {"worker", "backend_model"}),
                                          at(benchmark, {"benchmarker", "backend", "model"}),
                                          at(report, {"args", "model"})})},
              {"completed", at(totals, "successful")},
              {"failed", at(totals, "errored")},
              {"request_throughput", mean_of("requests_per_second")},
              {"output_throughput", mean_of("output_tokens_per_second")}};
  add_guidellm_times(metrics, keys);
  add_guidellm_load(strategy, text_of(at(strategy, "type_")), keys);
  add_guidellm_data(
      first_present({at(benchmark, {"request_loader", "data"}), at(report, {"args", "data"}),
                     at(config, {"requests", "data"}), at(report, {"config", "spec", "data"})}),
      keys);
  Run result = guidellm_result(keys, mean_of("prompt_token_count"), mean_of("output_token_count"));
  result.warmed_up = at(benchmark, "warmup_duration").number() > 0 ||
                     at(benchmark, {"args", "warmup_number"}).number() > 0 ||
                     at(benchmark, {"args", "warmup_duration"}).number() > 0;
  const double incomplete = at(totals, "incomplete").number().value_or(0);
  if (incomplete > kMostIncomplete * at(totals, "total").number().value_or(0)) {
    result.doubts.push_back(
        {"incomplete", Severity::kWarning,
         fmt::format("ended with {} unfinished, whose tokens are not in its throughput",
                     count_of(incomplete, "request"))});
  }
  return result;
}

/// Version 0.1 saved its requests, and no figures.
Run guidellm_requests(const Value& arguments, const Value& benchmark) {
  std::map<std::string, std::vector<double>> all;
  for (const Value& request : items_of(at(benchmark, "results"))) {
    const auto number = [&](const char* key) { return at(request, key).number().value_or(0); };
    for (const char* key : {"start_time", "end_time", "prompt_token_count", "output_token_count"}) {
      all[key].push_back(number(key));
    }
    const double latency = (number("end_time") - number("start_time")) * 1e3;
    const double first = number("first_token_time") * 1e3;
    all["e2el"].push_back(latency);
    if (first > 0) all["ttft"].push_back(first);
    if (first > 0 && number("output_token_count") > 1) {
      all["tpot"].push_back((latency - first) / (number("output_token_count") - 1));
    }
  }
  const auto count = static_cast<double>(all["e2el"].size());
  const std::optional<double> output = mean(all["output_token_count"]);
  Object keys{{"model_id", at(arguments, "model")},
              {"completed", count},
              {"failed", items_of(at(benchmark, "errors")).size()}};
  if (output) {
    append(keys,
           {{"duration", std::ranges::max(all["end_time"]) - std::ranges::min(all["start_time"])},
            {"total_output_tokens", *output * count}});
  }
  for (const char* name : {"e2el", "ttft", "tpot"}) {
    const Distribution times(all[name]);
    append(keys, {{fmt::format("mean_{}_ms", name), times.mean()},
                  {fmt::format("median_{}_ms", name), times.percentile(50)},
                  {fmt::format("p99_{}_ms", name), times.percentile(99)}});
  }
  add_guidellm_load(benchmark, text_of(at(benchmark, "mode")), keys);
  add_guidellm_data(at(arguments, "data"), keys);
  return guidellm_result(keys, mean(all["prompt_token_count"]), output);
}

}  // namespace

std::vector<Run> read_guidellm(const Value& document) {
  std::vector<Run> results;
  for (const Value& benchmark : items_of(at(document, "benchmarks"))) {
    if (!at(benchmark, {"metrics", "requests_per_second"}).is_null()) {
      results.push_back(guidellm_benchmark(document, benchmark));
    }
    for (const Value& load : items_of(at(benchmark, "benchmarks"))) {
      if (at(load, "mode").is_null()) continue;
      results.push_back(guidellm_requests(at(benchmark, "args"), load));
    }
  }
  name_by_load(results);
  return results;
}

}  // namespace laptime
