// Reads the steps in a log: text, laptime's JSON lines, a Trainer's state, or TensorBoard's events.
// To add a format, see format_table.h.
#pragma once

#include "laptime/base/io/source.h"
#include "laptime/model/steps/log.h"

namespace laptime {

struct LogOptions {
  std::optional<std::string> pattern;  ///< A regular expression for a step's line.
  std::optional<std::string> tag;      ///< The TensorBoard scalar that is the step time in seconds.
};

// The values of StepLog::format that other code treats specially.
constexpr const char* kOwnLogFormat = "laptime";
constexpr const char* kTensorBoardFormat = "tensorboard";
constexpr const char* kWallTimesFormat = "tensorboard-wall-times";
constexpr const char* kProgressBarFormat = "progress-bar";
constexpr const char* kTrainerFormat = "huggingface";
constexpr const char* kTrainerStateFormat = "trainer-state";

/// Tells whether a format's times come from a progress bar, wall times or a total. They may then
/// include more than the training steps.
bool is_indirect_format(std::string_view format);

// These recognise a file by its first bytes.
bool is_own_log(std::string_view head);
bool is_trainer_state(std::string_view head);
bool is_event_file(std::string_view head);

/// Throws, naming the problem, if `pattern` cannot be a `LogOptions::pattern`.
void check_pattern(const std::string& pattern);

/// Returns the steps in the order of their lines, with any repeats. Lines that name no rank are of
/// rank 0. A log without steps has no ranks, but that of an event file still has its scalars.
StepLog read_log(PeekedSource& source, const LogOptions& options);

}  // namespace laptime
