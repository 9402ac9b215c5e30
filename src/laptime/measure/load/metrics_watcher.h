// Reads a server's metrics during a round, on a thread of its own, so that no request waits for it.
#pragma once

#include <thread>

#include "laptime/measure/load/plan.h"
#include "laptime/measure/load/server_metrics.h"
#include "laptime/measure/net/loop.h"

namespace laptime {

class MetricsWatcher {
 public:
  /// Takes the first reading. If that shows no known metric, the server is asked no more; or,
  /// if the user named the source, this throws.
  explicit MetricsWatcher(const MetricsSource& source);

  /// Takes the last reading. The series is empty unless the first and the last both succeeded.
  MetricSeries finish() &&;

 private:
  [[nodiscard]] HttpRequest request() const { return {.path = path_}; }
  /// Returns whether the reply held metrics.
  bool add_sample(const HttpReply& reply);
  void schedule_reading();

  std::string path_;
  std::vector<MetricSample> samples_;
  HttpLoop loop_;
  std::jthread thread_;
};

}  // namespace laptime
