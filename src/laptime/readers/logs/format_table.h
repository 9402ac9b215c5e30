// The table of the text logs that laptime recognises by their lines.
//
// To add a format:
//  1. Write one file in this folder, which the build finds by itself. It derives a class from
//     LineFormat (line_format.h), and defines a function that makes one. nanogpt.cpp is one to
//     copy.
//  2. Add that function's name to the table below, and a new trainer's name to kKnownTrainers.
//  3. Text reports call it "NAME's step lines". For other words, add a line to `format_label`, in
//     commands/views/logged_steps.cpp.
//  4. Test it in tests/readers/logs/trainers_test.cpp, where `expect_same_however_saved` tries line
//     ends, colours and prefixes. Put a few lines in tests/fuzz/seeds/logs/ too.
//  5. List it in docs/logs.md and CHANGELOG.md.
//
// Every format in the table is given every line of a log, and the one that finds the most steps
// is used. A tie goes to the earlier one.
#pragma once

#include <array>
#include <memory>

#include "laptime/readers/logs/line_format.h"

#define LAPTIME_LINE_FORMATS(FORMAT)    \
  FORMAT(maxtext_format)                \
  FORMAT(megatron_format)               \
  FORMAT(torchtitan_format)             \
  FORMAT(omni_format)                   \
  FORMAT(maxdiffusion_inference_format) \
  FORMAT(nemo_format)                   \
  FORMAT(automodel_format)              \
  FORMAT(nanogpt_format)                \
  FORMAT(speedrun_format)

namespace laptime::logs {

/// The programs whose logs are read, as a message names them. One may have several formats.
inline constexpr const char* kKnownTrainers =
    "MaxDiffusion, MaxText, Megatron-LM, NeMo, torchtitan, Hugging Face's Trainer, nanoGPT or "
    "vLLM-Omni";

// The table is expanded twice: to declare each function, and to list them all.
#define LAPTIME_DECLARE(name) std::unique_ptr<LineFormat> name();
LAPTIME_LINE_FORMATS(LAPTIME_DECLARE)
#undef LAPTIME_DECLARE

#define LAPTIME_LIST(name) name,
inline constexpr std::array kLineFormats{LAPTIME_LINE_FORMATS(LAPTIME_LIST)};
#undef LAPTIME_LIST

// The formats below are not in the table, since they do not compete for a log. read_log() chooses
// each of them by a rule of its own.

/// Reads the JSON lines that StepProfiler writes.
std::unique_ptr<LineFormat> own_format();
/// Reads the lines that match `--pattern`. Throws if the pattern is malformed or captures no time.
std::unique_ptr<LineFormat> pattern_format(const std::string& pattern);
/// Reads a training loop's progress bar, and what Hugging Face's Trainer prints.
std::unique_ptr<LineFormat> trainer_console_format();
/// Reads Hugging Face's trainer_state.json.
StepLog read_trainer_state(Source& source);
/// Reads a TensorBoard event file. `tag` names the scalar that is the step time in seconds.
StepLog read_tensorboard_events(Source& source, const std::optional<std::string>& tag);

}  // namespace laptime::logs
