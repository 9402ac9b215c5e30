// What the readers of the console, the state and the events of Hugging Face's Trainer share.
#pragma once

namespace laptime::logs {

/// The Trainer rounds `train_steps_per_second` to three decimals, so it may be off by this much.
constexpr double kTrainerRateRounding = 5e-4;

/// Returns how far off a count of steps may be that is worked out from that rate and the runtime.
/// The half step is for rounding the count itself.
constexpr double step_count_error(double runtime_seconds) {
  return kTrainerRateRounding * runtime_seconds + 0.5;
}

}  // namespace laptime::logs
