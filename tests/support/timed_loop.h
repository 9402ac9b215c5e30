// A loop that is written as a program, and traced as one host and one stream would run it.
#pragma once

#include <functional>

#include "support/trace_builder.h"

namespace laptime::test {

class TimedLoop {
 public:
  /// A launch takes this long, as on the host that the profiler's costs were fitted on.
  static constexpr Nanos kLaunch = 5700ns;

  explicit TimedLoop(const std::string& device = "NVIDIA H100 80GB HBM3");

  /// The host works, under an annotation if it has a name.
  TimedLoop& host(Nanos time, const std::string& name = "");
  /// The host spends `each` on `count` operators that launch nothing.
  TimedLoop& operators(int count, Nanos each);
  TimedLoop& kernel(const std::string& name, Nanos time);
  /// A kernel inside an operator, whose arguments are as `inputs` gives them.
  TimedLoop& op(const std::string& name, const std::string& args, const std::string& kernel_name,
                Nanos time);
  TimedLoop& sync();
  /// A blocking copy from pageable memory.
  TimedLoop& upload(std::int64_t bytes, Nanos time);
  /// Runs `body` once for each step, and gives it the step's number.
  TimedLoop& steps(int count, const std::function<void(TimedLoop&, int)>& body);

  TraceBuilder trace;

 private:
  Nanos host_{};
  Nanos device_{};
};

}  // namespace laptime::test
