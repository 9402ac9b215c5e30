// Reads GuideLLM's benchmarks.json, of any version: a result for each load, over its successful
// requests.
//
// Its "inter token latency" is what vLLM calls TPOT. Its own "time per output token" includes the
// wait for the first token, and is not used; nor is its rate of all tokens, which before version
// 0.4 is not their count over the time.
#include <fmt/format.h>

#include <algorithm>

#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/results/format_table.h"
#include "laptime/readers/results/lookups.h"
#include "laptime/readers/results/run_names.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

// The requests that are running when time is up are in no figure. A few always are, so only a
// greater share than this gets a warning.
constexpr double kMaxIncompleteShare = 0.1;

void add_guidellm_load(const Value& strategy, const std::string& kind, Object& keys) {
  if (kind == "synchronous") {
    keys.push_back({"max_concurrency", 1});
  } else if (kind == "concurrent") {
    keys.push_back({"max_concurrency", at(strategy, "streams")});
  } else if (kind == "throughput") {
    append(keys, {{"request_rate", "inf"}, {"max_concurrency", at(strategy, "max_concurrency")}});
  } else if (const auto rate = at(strategy, "rate").number()) {
    // A sweep works out its rates to all of a double's digits. Four are enough for a name.
    append(keys, {{"request_rate", parse_number<double>(fmt::format("{:.4g}", *rate))},
                  {"arrivals", kind}});
  }
}

void add_guidellm_dataset(const Value& data, Object& keys) {
  std::string text = text_of(data);
  if (items_of(data).size() == 1) text = text_of(items_of(data)[0]);
  if (contains(text, "prompt_tokens") && !contains(text, "_column")) {
    keys.push_back({"dataset_name", "random"});  // as vLLM calls its own made-up prompts
  } else {
    keys.push_back({"dataset_name", redact(text)});
  }
}

/// Adds one latency's statistics under vLLM's keys for `name`, which are in milliseconds.
void add_guidellm_latency(const Value& metric, const char* name, double ms_per_unit, Object& keys) {
  const Value& times = at(metric, "successful");
  const auto add = [&](const char* statistic, const Value& value) {
    if (const std::optional<double> number = value.number()) {
      keys.push_back({fmt::format("{}_{}_ms", statistic, name), *number * ms_per_unit});
    }
  };
  add("mean", at(times, "mean"));
  add("median", at(times, "median"));
  add("std", at(times, "std_dev"));
  add("p95", at(times, {"percentiles", "p95"}));
  add("p99", at(times, {"percentiles", "p99"}));
}

/// `input` and `output` are the mean tokens of a request.
Run guidellm_result(const Object& keys, std::optional<double> input, std::optional<double> output) {
  Run result = serving_result(keys);
  result.format = "guidellm";
  result.facts.erase("num_prompts");  // it mostly runs for a time, so a faster server gets more
  set_length(result, "input_tokens", input);
  set_length(result, "output_tokens", output);
  if (input && output && *output > 0) {
    result.set(Metric::kTotalTokens, result.value(Metric::kTokens), (*input + *output) / *output);
  }
  return result;
}

/// Reads one load of version 0.2 or later.
Run guidellm_from_metrics(const Value& report, const Value& benchmark) {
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
  const Value& model = first_present(
      {at(config, {"backend", "model"}), at(benchmark, {"worker", "backend_model"}),
       at(benchmark, {"benchmarker", "backend", "model"}), at(report, {"args", "model"})});
  const Value& data =
      first_present({at(benchmark, {"request_loader", "data"}), at(report, {"args", "data"}),
                     at(config, {"requests", "data"}), at(report, {"config", "spec", "data"})});
  Object keys{{"model_id", model},
              {"completed", at(totals, "successful")},
              {"failed", at(totals, "errored")},
              {"request_throughput", mean_of("requests_per_second")},
              {"output_throughput", mean_of("output_tokens_per_second")}};
  add_guidellm_latency(at(metrics, "request_latency"), "e2el", 1e3, keys);
  add_guidellm_latency(at(metrics, "time_to_first_token_ms"), "ttft", 1, keys);
  add_guidellm_latency(at(metrics, "inter_token_latency_ms"), "tpot", 1, keys);
  add_guidellm_load(strategy, text_of(at(strategy, "type_")), keys);
  add_guidellm_dataset(data, keys);

  Run result = guidellm_result(keys, mean_of("prompt_token_count"), mean_of("output_token_count"));
  result.warmed_up = at(benchmark, "warmup_duration").number() > 0 ||
                     at(benchmark, {"args", "warmup_number"}).number() > 0 ||
                     at(benchmark, {"args", "warmup_duration"}).number() > 0;
  const double incomplete = at(totals, "incomplete").number().value_or(0);
  if (incomplete > kMaxIncompleteShare * at(totals, "total").number().value_or(0)) {
    result.doubts.push_back(
        {"incomplete", Severity::kWarning,
         fmt::format("ended with {} unfinished, whose tokens are not in its throughput",
                     count_of(incomplete, "request"))});
  }
  return result;
}

/// The single requests that version 0.1 saved. Starts and ends are in seconds.
struct GuidellmRequests {
  std::vector<double> starts;
  std::vector<double> ends;
  std::vector<double> input_tokens;
  std::vector<double> output_tokens;
  std::vector<double> latencies_ms;
  std::vector<double> ttfts_ms;
  std::vector<double> tpots_ms;

  void add(const Value& request) {
    const auto number = [&](const char* key) { return at(request, key).number().value_or(0); };
    const double output = number("output_token_count");
    const double latency = (number("end_time") - number("start_time")) * 1e3;
    const double ttft = number("first_token_time") * 1e3;
    starts.push_back(number("start_time"));
    ends.push_back(number("end_time"));
    input_tokens.push_back(number("prompt_token_count"));
    output_tokens.push_back(output);
    latencies_ms.push_back(latency);
    if (ttft > 0) ttfts_ms.push_back(ttft);
    if (ttft > 0 && output > 1) tpots_ms.push_back((latency - ttft) / (output - 1));
  }
};

void add_latency_statistics(const char* name, std::vector<double> milliseconds, Object& keys) {
  const Distribution times(std::move(milliseconds));
  append(keys, {{fmt::format("mean_{}_ms", name), times.mean()},
                {fmt::format("median_{}_ms", name), times.percentile(50)},
                {fmt::format("p99_{}_ms", name), times.percentile(99)}});
}

/// Reads one load of version 0.1, which saved its requests and no figures.
Run guidellm_from_requests(const Value& arguments, const Value& benchmark) {
  GuidellmRequests requests;
  for (const Value& request : items_of(at(benchmark, "results"))) requests.add(request);
  const auto count = static_cast<double>(requests.starts.size());
  const std::optional<double> output = mean(requests.output_tokens);
  Object keys{{"model_id", at(arguments, "model")},
              {"completed", count},
              {"failed", items_of(at(benchmark, "errors")).size()}};
  if (output) {
    const double duration = std::ranges::max(requests.ends) - std::ranges::min(requests.starts);
    append(keys, {{"duration", duration}, {"total_output_tokens", *output * count}});
  }
  add_latency_statistics("e2el", requests.latencies_ms, keys);
  add_latency_statistics("ttft", requests.ttfts_ms, keys);
  add_latency_statistics("tpot", requests.tpots_ms, keys);
  add_guidellm_load(benchmark, text_of(at(benchmark, "mode")), keys);
  add_guidellm_dataset(at(arguments, "data"), keys);
  return guidellm_result(keys, mean(requests.input_tokens), output);
}

std::vector<Run> read_guidellm(const Value& document) {
  std::vector<Run> results;
  for (const Value& benchmark : items_of(at(document, "benchmarks"))) {
    if (!at(benchmark, {"metrics", "requests_per_second"}).is_null()) {
      results.push_back(guidellm_from_metrics(document, benchmark));
    }
    for (const Value& load : items_of(at(benchmark, "benchmarks"))) {
      if (at(load, "mode").is_null()) continue;
      results.push_back(guidellm_from_requests(at(benchmark, "args"), load));
    }
  }
  name_by_load(results);
  return results;
}

}  // namespace

ResultFormat guidellm_format() {
  return {
      .key_pairs = {{"benchmarks", "generative_benchmark"}, {"benchmarks", "prompt_word_count"}},
      .opening_pattern = R"("guidellm_version"\s*:)",
      .read_json = read_guidellm,
  };
}

}  // namespace laptime
