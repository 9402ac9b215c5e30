// The figures of one round, as `vllm bench serve` defines them.
#pragma once

#include "laptime/base/correlated.h"
#include "laptime/base/warning.h"
#include "laptime/measure/load/driver.h"

namespace laptime {

struct FaultCount {
  Fault fault;
  std::string reason;
  std::size_t count = 0;
};

/// The figures of some requests. Latencies and tokens count only those that succeeded.
struct RequestFigures {
  std::size_t completed = 0;
  std::optional<double> input_tokens;
  std::optional<double> output_tokens;
  std::optional<double> cached_tokens;
  std::optional<double> reusable_tokens;
  OrderedSamples latency;
  OrderedSamples ttft;
  OrderedSamples tpot;

  /// Returns the share of the prompts' tokens that came from the server's cache.
  [[nodiscard]] std::optional<double> hit_rate() const;
  /// Returns the share that could have, as far as the traffic goes.
  [[nodiscard]] std::optional<double> allowed_hit_rate() const;
};

struct LoadFigures : RequestFigures {
  std::vector<RequestFigures> turns;  ///< Empty unless some conversation had a second.
  std::size_t failed = 0;
  std::size_t unfinished = 0;
  double seconds = 0;
  double asked_tokens = 0;
  std::size_t events = 0;  ///< Events of the stream that had output.
  std::optional<double> peak_token_rate;
  std::size_t peak_concurrency = 0;
  bool falls_behind = false;        ///< In an open loop, the wait for a reply kept growing.
  std::optional<std::size_t> good;  ///< Requests that met the SLO, if there is one.

  OrderedSamples itl;
  Distribution queue;     ///< The wait for a slot.
  Distribution send_lag;  ///< From when a request could be sent until it was.
  Distribution poll_error;
  Distribution server_time;
  Distribution peak_bytes;
  std::map<std::string, Distribution> stages;
  std::map<std::size_t, Distribution> latency_by_shape;
  std::map<std::size_t, std::size_t> count_by_shape;
  std::vector<FaultCount> faults;  ///< The commonest first.

  [[nodiscard]] std::optional<double> per_second(std::optional<double> amount) const {
    if (!amount || seconds <= 0) return std::nullopt;
    return *amount / seconds;
  }
  [[nodiscard]] std::optional<double> request_rate() const {
    return per_second(static_cast<double>(completed));
  }
  /// Returns the share of requests that met the SLO. A request that failed missed it.
  [[nodiscard]] std::optional<double> attainment() const;
  /// Returns the tokens a second that one user gets.
  [[nodiscard]] std::optional<double> interactivity() const;
};

/// `time_per_work` is the warm-up's nanoseconds for a unit of work, on which a diffusion SLO is
/// based.
LoadFigures figures_of(const LoadRound& round, const LoadPlan& plan,
                       std::optional<double> time_per_work = {});

/// Returns the reasons for which the figures may mislead.
Warnings round_warnings(const LoadRound& round, const LoadFigures& figures, const LoadPlan& plan);

}  // namespace laptime
