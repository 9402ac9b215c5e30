// Why a server's requests take longer under one load than under another.
#pragma once

#include "laptime/explain/log_diff.h"

namespace laptime {

struct LoadDiff {
  std::vector<StageLine> lines;  ///< Their changes sum to that of the mean latency.
  std::vector<Cause> causes;     ///< And so do these.
};

/// Two results at one level of load. Each must have a request ledger.
struct LoadPair {
  const Run* a = nullptr;
  const Run* b = nullptr;
  std::string place;  ///< " at concurrency 4", if there are several.
};

/// Explains the mean over `pairs`, of which there must be one. `latency` is that mean.
LoadDiff diff_loads(std::span<const LoadPair> pairs, const Sides<Nanos>& latency, Verdict verdict,
                    const SideNames& names);

}  // namespace laptime
