#include "laptime/measure/load/server_metrics.h"

#include <re2/re2.h>

#include <cmath>

#include "laptime/base/text.h"

namespace laptime {
namespace {

// Leaves room for health checks and for a few failed requests, which the server counts too.
constexpr double kMaxOtherTrafficShare = 0.05;

/// The names are those of vLLM 0.36, SGLang 1.0.1 and llama.cpp 9222, without "_total". Earlier
/// versions of vLLM begin some with "gpu_".
const std::map<std::string_view, ServerMetric>& metrics_by_name() {
  using enum ServerMetric;
  static const std::map<std::string_view, ServerMetric> metrics{
      {"vllm:num_requests_waiting", kWaitingRequests},
      {"vllm:num_requests_running", kRunningRequests},
      {"vllm:kv_cache_usage_perc", kCacheUse},
      {"vllm:gpu_cache_usage_perc", kCacheUse},
      {"vllm:num_preemptions", kPreemptions},
      {"vllm:request_queue_time_seconds_sum", kQueueSeconds},
      {"vllm:request_queue_time_seconds_count", kQueuedRequests},
      {"vllm:request_prefill_time_seconds_sum", kPrefillSeconds},
      {"vllm:request_prefill_time_seconds_count", kPrefilledRequests},
      {"vllm:prompt_tokens", kPromptTokens},
      {"vllm:generation_tokens", kOutputTokens},
      {"vllm:prefix_cache_queries", kCacheQueries},
      {"vllm:gpu_prefix_cache_queries", kCacheQueries},
      {"vllm:prefix_cache_hits", kCacheHits},
      {"vllm:gpu_prefix_cache_hits", kCacheHits},
      {"vllm:external_prefix_cache_hits", kCachedTokens},
      {"sglang:num_queue_reqs", kWaitingRequests},
      {"sglang:num_running_reqs", kRunningRequests},
      {"sglang:token_usage", kCacheUse},
      {"sglang:num_retracted_requests", kPreemptions},
      {"sglang:queue_time_seconds_sum", kQueueSeconds},
      {"sglang:queue_time_seconds_count", kQueuedRequests},
      {"sglang:prompt_tokens", kPromptTokens},
      {"sglang:generation_tokens", kOutputTokens},
      {"sglang:cached_tokens", kCachedTokens},
      {"llamacpp:requests_deferred", kWaitingRequests},
      {"llamacpp:requests_processing", kRunningRequests},
      {"llamacpp:kv_cache_usage_ratio", kCacheUse},
      {"llamacpp:prompt_seconds", kPrefillSeconds},
      {"llamacpp:tokens_predicted", kOutputTokens},
  };
  return metrics;
}

std::optional<double> value_of(const MetricValues& values, ServerMetric metric) {
  const auto found = values.find(metric);
  if (found == values.end()) return std::nullopt;
  return found->second;
}

}  // namespace

MetricValues parse_server_metrics(std::string_view text) {
  static const RE2 labels_and_value(R"((?:\{.*\})?\s+(\S+)(?:\s+\d+)?\s*)");
  MetricValues values;
  bool is_of_sglang = false;
  for (const std::string_view line : split(text, '\n')) {
    std::string_view name = line.substr(0, line.find_first_of("{ \t"));
    const std::string rest(line.substr(name.size()));
    if (name.ends_with("_total")) name.remove_suffix(std::string_view("_total").size());
    const auto known = metrics_by_name().find(name);
    double value = 0;
    if (known == metrics_by_name().end() || !RE2::FullMatch(rest, labels_and_value, &value) ||
        !std::isfinite(value)) {
      continue;
    }
    is_of_sglang = name.starts_with("sglang:");
    double& all = values[known->second];
    all = known->second == ServerMetric::kCacheUse ? std::max(all, value) : all + value;
  }
  // SGLang lists a counter only once it has counted something.
  if (is_of_sglang) {
    values.insert({{ServerMetric::kCachedTokens, 0}, {ServerMetric::kPreemptions, 0}});
  }
  return values;
}

std::optional<double> MetricSeries::growth(ServerMetric counter) const {
  if (samples_.size() < 2 || !samples_.back().values.contains(counter)) return std::nullopt;
  const double grown =
      samples_.back().values.at(counter) - value_of(samples_.front().values, counter).value_or(0);
  if (grown < 0) return std::nullopt;
  return grown;
}

void MetricSeries::add_gauge(ServerMetric gauge, LoadFigure mean, LoadFigure peak,
                             LoadFigureValues& figures) const {
  double area = 0;
  double time = 0;
  // The first and the last reading are outside the round. Each other stands for the time around it.
  for (std::size_t i = 1; i + 1 < samples_.size(); ++i) {
    const std::optional<double> value = value_of(samples_[i].values, gauge);
    if (!value) continue;
    const double span = to_double(samples_[i + 1].time - samples_[i - 1].time);
    area += *value * span;
    time += span;
    figures[peak] = std::max(figures[peak], *value);
  }
  if (time > 0) figures[mean] = area / time;
}

LoadFigureValues MetricSeries::figures(std::size_t requests) const {
  using enum ServerMetric;
  LoadFigureValues figures;
  add_gauge(kWaitingRequests, LoadFigure::kMeanWaiting, LoadFigure::kMaxWaiting, figures);
  add_gauge(kRunningRequests, LoadFigure::kMeanRunning, LoadFigure::kMaxRunning, figures);
  add_gauge(kCacheUse, LoadFigure::kMeanCacheUse, LoadFigure::kMaxCacheUse, figures);
  if (const std::optional<double> count = growth(kPreemptions)) {
    figures[LoadFigure::kPreemptions] = *count;
  }
  const auto add_mean = [&](LoadFigure figure, ServerMetric sum, ServerMetric count) {
    const std::optional<double> seconds = growth(sum);
    const double counted = growth(count).value_or(static_cast<double>(requests));
    if (seconds && counted > 0) figures[figure] = *seconds / counted;
  };
  add_mean(LoadFigure::kQueueTime, kQueueSeconds, kQueuedRequests);
  add_mean(LoadFigure::kPrefillTime, kPrefillSeconds, kPrefilledRequests);
  return figures;
}

std::optional<double> MetricSeries::cached_tokens(double input_tokens) const {
  using enum ServerMetric;
  const auto is_the_round = [&](ServerMetric counter) {
    return std::abs(growth(counter).value_or(0) - input_tokens) <=
           kMaxOtherTrafficShare * input_tokens;
  };
  const std::optional<double> hits = growth(kCacheHits);
  const std::optional<double> tokens = growth(kCachedTokens);
  if ((!hits && !tokens) || (!is_the_round(kPromptTokens) && !is_the_round(kCacheQueries))) {
    return std::nullopt;
  }
  // vLLM's hits are taken as a share of its queries, since some versions count blocks, or count a
  // waiting request more than once.
  const double queries = growth(kCacheQueries).value_or(0);
  const double by_share = queries > 0 ? hits.value_or(0) / queries * input_tokens : 0;
  return std::round(std::min(by_share + tokens.value_or(0), input_tokens));
}

}  // namespace laptime
