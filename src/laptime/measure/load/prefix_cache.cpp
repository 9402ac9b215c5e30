#include "laptime/measure/load/prefix_cache.h"

#include <re2/re2.h>

#include <cmath>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/protocol.h"
#include "laptime/measure/load/queries.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime {
namespace {

// Leaves room for health checks and for a few failed requests, which the server counts too.
constexpr double kMaxOtherTrafficShare = 0.05;

}  // namespace

std::optional<CacheCounters> parse_cache_counters(std::string_view metrics) {
  // Older versions begin the names with "gpu_".
  static const RE2 sample(R"(vllm:(?:gpu_)?(\w+?)(?:_total)?(?:\{.*\})? +(\S+)(?: +\d+)?)");
  CacheCounters counters;
  bool counts_hits = false;
  for (const std::string_view line : split(metrics, '\n')) {
    std::string name;
    double value = 0;
    if (!RE2::FullMatch(trim(line), sample, &name, &value)) continue;
    if (name == "prompt_tokens") counters.prompt_tokens += value;
    if (name == "prefix_cache_queries") counters.queries += value;
    if (name == "external_prefix_cache_hits") counters.external_hits += value;
    if (name == "prefix_cache_hits") {
      counters.hits += value;
      counts_hits = true;
    }
  }
  if (!counts_hits) return std::nullopt;
  return counters;
}

std::optional<CacheCounters> read_cache_counters(HttpLoop& loop) {
  if (is_interrupted()) return std::nullopt;
  const HttpReply reply = ask_server(loop, {.path = "/metrics"}, kProbeTimeout);
  if (!reply.is_success() || reply.end != HttpEnd::kWhole) return std::nullopt;
  return parse_cache_counters(reply.body);
}

std::optional<double> cached_between(const CacheCounters& before, const CacheCounters& after,
                                     double input_tokens) {
  const auto is_the_round = [&](double tokens) {
    return std::abs(tokens - input_tokens) <= kMaxOtherTrafficShare * input_tokens;
  };
  const double queries = after.queries - before.queries;
  if (!is_the_round(after.prompt_tokens - before.prompt_tokens) && !is_the_round(queries)) {
    return std::nullopt;
  }
  // Hits are taken as a share of the queries, since some versions count blocks, or count a waiting
  // request more than once.
  double local = 0;
  if (queries > 0) local = (after.hits - before.hits) / queries * input_tokens;
  return std::round(std::min(local + after.external_hits - before.external_hits, input_tokens));
}

void flush_prefix_cache(HttpLoop& loop, const LoadPlan& plan) {
  const bool of_vllm = plan.engine == Engine::kVllm ||
                       (plan.engine == Engine::kOther && plan.backend.starts_with("vllm"));
  // SGLang waits for up to `timeout` seconds to become idle.
  const std::string path = of_vllm ? "/reset_prefix_cache" : "/flush_cache?timeout=60";
  const HttpReply reply = ask_server(loop, {.method = "POST", .path = path}, plan.timeout);
  std::string failure = failure_reason(reply, plan);
  if (failure.empty() && text_of(at(json_or_null(reply.body), "success")) == "false") {
    failure = "the cache is still in use";
  }
  if (failure.empty() || is_interrupted()) return;
  if (of_vllm) failure += "; vLLM has that path only with VLLM_SERVER_DEV_MODE=1";
  throw Error("--flush-cache: " + plan.server.url + path + ": " + failure);
}

}  // namespace laptime
