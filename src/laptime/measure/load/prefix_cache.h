// The server's prefix cache: emptying it, and counting its hits where replies do not.
#pragma once

#include "laptime/measure/load/plan.h"
#include "laptime/measure/net/loop.h"

namespace laptime {

/// vLLM's counters, in tokens since the server started, summed over its engines and its clients.
struct CacheCounters {
  double prompt_tokens = 0;
  double queries = 0;
  double hits = 0;
  double external_hits = 0;  ///< From a KV connector, such as a cache in the host's memory.
};

/// Parses the text of /metrics. Returns nothing if the server does not count hits.
std::optional<CacheCounters> parse_cache_counters(std::string_view metrics);
std::optional<CacheCounters> read_cache_counters(HttpLoop& loop);

/// Returns how many of a round's `input_tokens` were cached. Returns nothing unless the counters
/// grew by just that round: otherwise they include another client's requests, or belong to one
/// replica among several.
std::optional<double> cached_between(const CacheCounters& before, const CacheCounters& after,
                                     double input_tokens);

/// Throws if the server does not empty its cache.
void flush_prefix_cache(HttpLoop& loop, const LoadPlan& plan);

}  // namespace laptime
