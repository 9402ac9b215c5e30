// What the verdict on two loads of a server weighs: the noise among requests, and a second figure.
#pragma once

#include "laptime/base/correlated.h"
#include "laptime/compare/comparison.h"

namespace laptime {

/// Whether both are loads by `laptime load`, with arrivals at the same rate. Their throughput is
/// then the rate's, or else follows from a queue that their latency shows.
bool are_open_loops(const Run& a, const Run& b);

/// Returns the noise in the ratio of B's `metric` to A's: between repeats if both have some, and
/// else between requests.
std::optional<RatioNoise> noise_between(const Run& a, const Run& b, Metric metric);

/// If `metric` is a percentile that one has too few requests to place, returns a sentence on that.
std::optional<std::string> too_few_requests(const Run& a, const Run& b, Metric metric);

/// Amends a comparison of figures. It changes nothing unless both are a server's.
void weigh_requests(const Run& a, const Run& b, const CompareOptions& options,
                    Comparison& comparison);

}  // namespace laptime
