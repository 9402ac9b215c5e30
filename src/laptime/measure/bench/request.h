// What `laptime bench` was asked to do.
#pragma once

#include "laptime/measure/bench/backends.h"
#include "laptime/measure/bench/measure.h"

namespace laptime::bench {

struct BenchRequest {
  std::vector<std::string> workloads;  ///< If empty, the default ones.
  Choices choices;
  DeviceChoice device;
  MeasureOptions measure;
  std::optional<int> warmups;  ///< If given, it takes the place of `measure.timing.warmup`.
  std::optional<double> memory_limit;
  bool share_devices = false;        ///< Several ranks may use one GPU.
  Nanos timeout = 10min;             ///< For a case on several ranks.
  std::vector<std::string> program;  ///< With a folder after them, these words start a rank.
  std::string python = "python3";    ///< The interpreter whose packages are recorded.
  std::function<void(const std::string& line)> progress = [](const std::string& /*line*/) {};
  /// Gets the results so far after each case, under a launcher, which may kill every rank at any
  /// time.
  std::function<void(const BenchRun& so_far)> keep = [](const BenchRun& /*so_far*/) {};
};

/// Takes the rows of each case, in order.
using TakeRows = std::function<void(std::vector<BenchRow> rows)>;

}  // namespace laptime::bench
