// What a benchmark found: a row for each workload at each point.
#pragma once

#include <algorithm>

#include "laptime/model/bench/point.h"
#include "laptime/model/bench/work.h"
#include "laptime/model/machine/environment.h"
#include "laptime/model/record/record.h"

namespace laptime::bench {

/// The timing of one row. Times are in nanoseconds for one call.
struct RowTimes {
  double median = 0;  ///< This and the next four are of the cold samples.
  double least = 0;
  double most = 0;
  double p95 = 0;
  std::optional<double> deviation;
  std::optional<double> hot;
  std::optional<double> dispatch;
  std::optional<double> clock_hz;
  int warmup = 0;
  int count = 0;
  int dropped = 0;
  std::string stop;
  std::string timer;  ///< "events", "events+dispatch" or "host"
  std::vector<double> samples;
};

constexpr const char* kSharingNote = "ranks share a device: this shows exactness, not speed";

struct BenchRow {
  std::string operation;
  std::string workload;
  std::string path;
  Point point;
  RunStatus status = RunStatus::kPass;
  std::string notes;
  std::string method;
  std::string timestamp;
  WorkAmount work;
  Check check;
  std::optional<RowTimes> times;     ///< Only if it passed.
  std::optional<double> peak_bytes;  ///< On one rank, with the operands.
  bool shares_device = false;  ///< Other ranks used the same device, so the times mean nothing.

  /// Returns the workload and its path: "logp-fused", "ffn deterministic".
  [[nodiscard]] std::string label() const {
    return path.empty() ? workload : workload + " " + path;
  }
  /// Returns whether the row failed or timed out. A row that could not run did not fail.
  [[nodiscard]] bool failed() const {
    return status == RunStatus::kFail || status == RunStatus::kTimeout;
  }
  [[nodiscard]] int ranks() const;
  [[nodiscard]] std::optional<double> latency() const;
  /// Returns `amount`, a part of `work`, divided by the latency in nanoseconds.
  [[nodiscard]] std::optional<double> rate(std::optional<double> amount) const;
  [[nodiscard]] std::optional<double> tokens_per_second() const;
  [[nodiscard]] std::optional<double> tflops() const;
  void note(const std::string& more);
};

int ranks_of(const Point& point);

/// The best rates that a device was measured to reach.
struct Ceilings {
  std::optional<double> memory_gbps;
  std::map<std::string, double> tflops;      ///< By type.
  std::map<std::string, double> busbw_gbps;  ///< By collective.
  std::optional<double> dispatch_ns;

  /// Raises the ceilings that `row` beats. Only the built-in workloads count.
  void update_from(const BenchRow& row);
  /// Returns the row's rate as a share of whichever ceiling it comes nearest to.
  [[nodiscard]] std::optional<double> share_of(const BenchRow& row) const;
};

/// The device, with RL-Kernel's names for its properties. What is unknown is empty.
struct Target {
  std::string backend;
  std::string name;
  std::string architecture;
  std::string capability;
  std::string driver;
  std::string runtime;
  std::optional<double> memory_bytes;
  std::optional<double> index;
  std::optional<double> threads;
};

struct BenchRun {
  std::string id;
  std::string started;
  std::string command;
  std::string version;  ///< laptime's.
  std::int64_t seed = 0;
  Target target;
  Environment environment;
  Ceilings ceilings;
  std::vector<BenchRow> rows;
  Warnings warnings;
  bool interrupted = false;

  [[nodiscard]] bool failed() const { return std::ranges::any_of(rows, &BenchRow::failed); }
};

}  // namespace laptime::bench
