// A loop whose host launches operators one by one, while its device works through their kernels.
#pragma once

#include <functional>

#include "support/program.h"

namespace laptime::test {

class EagerLoop {
 public:
  /// Builds so many marked steps. `body` gets the step's number. Each step ends with a sync.
  static Job run(const std::function<void(EagerLoop&, int)>& body, int steps = 4);

  /// `blocks` is the size of the kernel's grid, or 0 to record none.
  EagerLoop& launch(const Op& op, int blocks = 0);
  /// Launches so many small operators, of a few kinds in turn.
  EagerLoop& launch_small(int count, Nanos each = 10us);
  /// Runs `body` inside an operator, or inside an annotation.
  EagerLoop& in_operator(const std::string& name, const std::function<void()>& body);
  EagerLoop& in_annotation(const std::string& name, const std::function<void()>& body);
  /// The host launches nothing, inside these Python functions, the outermost first.
  EagerLoop& pause(Nanos time, const std::vector<std::string>& functions = {});
  /// The host waits for the device inside this operator.
  EagerLoop& sync(const std::string& name = "aten::item");
  /// Another thread, which records no operators, launches a kernel on a stream of its own.
  EagerLoop& launch_in_background(const std::string& kernel, Nanos time);
  EagerLoop& copy(const std::string& name, std::int64_t bytes, Nanos time);

  Nanos host_cost = 5us;  ///< Of each launch. A view takes a fifth of it.
  bool launches_block = false;

 private:
  TraceBuilder trace_;
  Nanos host_{};
  Nanos device_{};
  int small_ = 0;
};

}  // namespace laptime::test
