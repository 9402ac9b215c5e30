// The server's prefix cache: emptying it, and counting its hits where replies do not.
#pragma once

#include "laptime/measure/load/plan.h"
#include "laptime/measure/net/loop.h"

namespace laptime {

/// vLLM's counters, in tokens since it started, over all its engines and all its clients.
struct CacheCounters {
  double prompt_tokens = 0;
  double queries = 0;
  double hits = 0;
  double external_hits = 0;  ///< From a KV connector, such as a cache in the host's memory.
};

/// From the text of /metrics. Nothing if it does not count hits.
std::optional<CacheCounters> parse_cache_counters(std::string_view metrics);
std::optional<CacheCounters> read_cache_counters(HttpLoop& loop);

/// How many of a round's `input_tokens` were cached. Nothing unless the counters grew by just that
/// round: else they have another client's requests too, or are those of one replica among several.
std::optional<double> cached_between(const CacheCounters& before, const CacheCounters& after,
                                     double input_tokens);

/// Throws if the server does not empty it.
void flush_prefix_cache(HttpLoop& loop, const LoadPlan& plan);

}  // namespace laptime
