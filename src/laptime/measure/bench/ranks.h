// Starts ranks on this machine for the cases that need them.
//
// The ranks and their starter share a temporary folder. The starter writes job.json. The ranks
// write "begun" once they have joined each other, or "blocked" with the reason why they cannot.
// Rank 0 then writes case-N.json as each case is done.
#pragma once

#include "laptime/measure/bench/request.h"

namespace laptime::bench {

constexpr const char* kRanksLost = "not run, since a rank died or hung earlier";

/// The cases must all need the same number of ranks. Returns false if a rank died or hung.
bool measure_on_ranks(const std::vector<BenchCase>& cases, const BenchRequest& request,
                      const DeviceInfo& device, const TakeRows& take);

/// Runs this process as one of those ranks.
void serve_as_rank(const std::string& folder);

}  // namespace laptime::bench
