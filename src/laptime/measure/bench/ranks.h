// Starts ranks on this machine for the cases that need them. They and their starter talk through
// files.
#pragma once

#include "laptime/measure/bench/request.h"

namespace laptime::bench {

constexpr const char* kRanksLost = "not run, since a rank died or hung earlier";

/// The cases all need the same number of ranks. Gives false if a rank died or hung.
bool measure_on_ranks(const std::vector<Case>& cases, const BenchRequest& request,
                      const DeviceInfo& device, const TakeRows& take);

/// The life of one of those ranks.
void serve_as_rank(const std::string& folder);

}  // namespace laptime::bench
