// What a server says of itself in its Prometheus metrics. vLLM, SGLang and llama.cpp are known.
#pragma once

#include "laptime/model/served_load.h"

namespace laptime {

enum class ServerMetric : std::uint8_t {
  // Gauges.
  kWaitingRequests,
  kRunningRequests,
  kCacheUse,
  // Counters, since the server started.
  kPreemptions,
  kQueueSeconds,
  kQueuedRequests,
  kPrefillSeconds,
  kPrefilledRequests,
  kPromptTokens,
  kOutputTokens,
  kCacheQueries,
  kCacheHits,
  kCachedTokens,  ///< Hits that are counted in tokens, and not as a share of the queries.
};

/// One reading, over all of the server's engines and clients.
using MetricValues = std::map<ServerMetric, double>;

/// Parses the text of /metrics. The result is empty if it holds no metric that is known.
MetricValues parse_server_metrics(std::string_view text);

struct MetricSample {
  Nanos time{};
  MetricValues values;
};

/// The readings from just before a round to just after it.
class MetricSeries {
 public:
  MetricSeries() = default;
  explicit MetricSeries(std::vector<MetricSample> samples) : samples_(std::move(samples)) {}

  [[nodiscard]] const std::vector<MetricSample>& samples() const { return samples_; }
  /// Returns the server's side of a round in which so many `requests` succeeded.
  [[nodiscard]] LoadFigureValues figures(std::size_t requests) const;
  /// Returns how much a counter grew; or nothing if it is unknown, or was reset.
  [[nodiscard]] std::optional<double> growth(ServerMetric counter) const;
  /// Returns how many of the round's `input_tokens` were cached. Returns nothing unless the
  /// counters grew by just that round: otherwise they include another client's requests, or belong
  /// to one replica among several.
  [[nodiscard]] std::optional<double> cached_tokens(double input_tokens) const;

 private:
  void add_gauge(ServerMetric gauge, LoadFigure mean, LoadFigure peak,
                 LoadFigureValues& figures) const;

  std::vector<MetricSample> samples_;
};

}  // namespace laptime
