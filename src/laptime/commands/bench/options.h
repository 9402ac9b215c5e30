// The options of `laptime bench` that say what to measure, and how.
#pragma once

#include "laptime/commands/command.h"
#include "laptime/measure/bench/request.h"

namespace laptime::cli {

class BenchOptions {
 public:
  /// Adds the options, with one for each axis of the registry that has a flag.
  void declare(const bench::Registry& registry, std::vector<Option>& options);

  [[nodiscard]] const bench::BenchRequest& request() const { return request_; }

 private:
  void declare_axes(const bench::Registry& registry, std::vector<Option>& options);
  void declare_timing(std::vector<Option>& options);
  void add_values(const bench::Axis& axis, const std::string& list);

  bench::BenchRequest request_;
};

}  // namespace laptime::cli
