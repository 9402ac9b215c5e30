// What `laptime load` knows of a load beyond the figures that every benchmark has.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "laptime/base/names.h"
#include "laptime/base/time.h"

namespace laptime {

/// Times are in seconds, and are means over the requests.
enum class LoadFigure : std::uint8_t {
  // From the server's metrics. The batch is the requests that are running.
  kMeanWaiting,
  kMaxWaiting,
  kMeanRunning,
  kMaxRunning,
  kMeanCacheUse,
  kMaxCacheUse,
  kPreemptions,
  kQueueTime,
  kPrefillTime,
  // From the client.
  kSlotWait,
  kStallTime,      ///< In the gaps between tokens, beyond the median one.
  kPreemptedTime,  ///< The same in the longest gaps, one for each preemption.
  kReusableShare,  ///< The share of the prompts' tokens that a perfect cache would hold.
  kPeakConcurrency,
};

template <>
inline constexpr std::array kNames<LoadFigure>{
    "mean_waiting",  "max_waiting", "mean_running",   "max_running",     "mean_cache_use",
    "max_cache_use", "preemptions", "mean_queue_s",   "mean_prefill_s",  "slot_wait_s",
    "stall_s",       "preempted_s", "reusable_share", "peak_concurrency"};

using LoadFigureValues = std::map<LoadFigure, double>;

/// Prompts that allow a lower hit rate than this share no more than a word or two.
constexpr double kMinAllowedHitRate = 0.02;

struct ServedLoad {
  // The seconds of each request that succeeded, in the order of sending.
  std::vector<double> latencies;
  std::vector<double> ttfts;
  std::vector<double> tpots;
  LoadFigureValues figures;

  [[nodiscard]] std::optional<double> value(LoadFigure figure) const {
    const auto found = figures.find(figure);
    if (found == figures.end()) return std::nullopt;
    return found->second;
  }
};

}  // namespace laptime
