// Reads the steps in a log: text, laptime's JSON lines, a Trainer's state, or TensorBoard's events.
#pragma once

#include "laptime/base/io/source.h"
#include "laptime/model/steps/log.h"

namespace laptime {

struct LogOptions {
  std::optional<std::string> pattern;  ///< A regular expression for a step's line.
  std::optional<std::string> tag;      ///< The TensorBoard scalar that is the step time in seconds.
};

constexpr const char* kOwnLogFormat = "laptime";
constexpr const char* kTensorBoardFormat = "tensorboard";
constexpr const char* kWallTimesFormat = "tensorboard-wall-times";
constexpr const char* kProgressBarFormat = "progress-bar";
constexpr const char* kTrainerFormat = "huggingface";
constexpr const char* kTrainerStateFormat = "trainer-state";

/// Whether its times come from a bar, wall times or a total, and so may not be the training steps'.
bool is_indirect_format(std::string_view format);

bool is_own_log(std::string_view head);
bool is_trainer_state(std::string_view head);
bool is_event_file(std::string_view head);

/// Throws, naming the problem, if it cannot be a `LogOptions::pattern`.
void check_pattern(const std::string& pattern);

/// Steps are in the order of their lines, with any repeats. With no steps it has no ranks, but an
/// event file still has its scalars. Lines that name no rank are of rank 0.
StepLog read_log(PeekedSource& source, const LogOptions& options);

}  // namespace laptime
