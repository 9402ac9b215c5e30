// Tells when a command has run the steady steps that --steps asks for.
#pragma once

#include <chrono>

#include "laptime/measure/run/hook.h"

namespace laptime {

class StepLimit {
 public:
  /// `hook` is null if there is none. It and the record must outlive this.
  StepLimit(const HookOptions& options, const Hook* hook, const RunRecord& record)
      : options_(options), hook_(hook), record_(record) {}

  /// It may be called often, since it looks only now and then.
  [[nodiscard]] bool is_reached();

 private:
  [[nodiscard]] bool has_logged_enough() const;

  HookOptions options_;
  const Hook* hook_;
  const RunRecord& record_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace laptime
