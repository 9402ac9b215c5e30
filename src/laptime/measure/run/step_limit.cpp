#include "laptime/measure/run/step_limit.h"

#include "laptime/base/error.h"
#include "laptime/ingest/record_contents.h"

namespace laptime {
namespace {

constexpr Nanos kMinTimeBetweenLooks = 100ms;
// Reading a long log must not take the CPU from the command, so laptime rests this much longer.
constexpr int kRestPerLook = 50;

}  // namespace

bool StepLimit::is_reached() {
  const auto start = std::chrono::steady_clock::now();
  if (!options_.steps || start < next_look_) return false;
  const bool has_enough = (hook_ != nullptr && hook_->is_done()) || has_logged_enough();
  const auto end = std::chrono::steady_clock::now();
  next_look_ = end + std::max<Nanos>(kMinTimeBetweenLooks, kRestPerLook * (end - start));
  return has_enough;
}

/// Only steps that the user has marked count. Any other log may be a progress bar of the set-up.
bool StepLimit::has_logged_enough() const {
  try {
    std::optional<StepLog> log = marked_steps(record_);
    if (!log || (!record_.pattern && options_.trace && !has_traces(record_))) return false;
    return step_statistics(std::move(*log), {}, {}).coverage.counted >= options_.steps;
  } catch (const Error&) {
    return false;  // The command is still writing.
  }
}

}  // namespace laptime
