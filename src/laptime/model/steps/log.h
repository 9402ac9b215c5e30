// What a run's log says of its steps.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "laptime/base/names.h"
#include "laptime/base/time.h"
#include "laptime/base/warning.h"
#include "laptime/model/device_spec.h"
#include "laptime/model/steps/coverage.h"
#include "laptime/model/steps/kinds.h"

namespace laptime {

/// Only steady steps count in means. A step after a trace ran with the device's profiler idle, but
/// still attached; it counts as steady unless that shows.
enum class LogUse : std::uint8_t {
  kSteady,
  kWarmup,
  kProfiled,
  kIncomplete,
  kEarlierRun,
  kAfterTrace
};

template <>
inline constexpr std::array kNames<LogUse>{"steady",     "warm-up",     "profiled",
                                           "incomplete", "earlier-run", "after-trace"};

/// One step as a log reports it. Rates are for each device, so a rate of the whole job is left out
/// unless the log says how many devices there are.
struct LoggedStep {
  std::int64_t number = 0;
  std::optional<Nanos> duration;
  std::int64_t covers = 1;  ///< How many steps its duration is the mean of.
  std::optional<double> tflops;
  std::optional<double> tokens_per_second;
  std::optional<double> mfu;
  std::optional<double> loss;  ///< It may be NaN.
  std::optional<double> peak_bytes;
  std::optional<Nanos> before;          ///< The time since the step before it ended.
  std::map<std::string, Nanos> stages;  ///< "a/b" is inside "a".
  LogUse use = LogUse::kSteady;  ///< A reader changes this only where the log itself shows why.
  bool restarts = false;         ///< A new process ran it, which had to warm up again.
  /// If false, `covers` is worked out from the step numbers around it.
  bool knows_covers = false;
  std::string kind = kPlainStep;
  bool is_known_warmup = false;      ///< The hook, which watched it, took it for warm-up.
  std::optional<double> input_size;  ///< The elements of the first input of a model's call.
  std::string mark;                  ///< A server's name for it, which says what it ran.
};

/// What a log states of its run. `run_of`, in ingest/step_runs.cpp, makes a Run's facts of it.
struct LoggedConfig {
  std::string device;
  std::string dtype;  ///< Of its matrix work, in any spelling of model/trace/dtype.h.
  std::optional<double> devices;
  std::optional<double> global_batch;
  std::optional<double> tflops_per_step;  ///< For each device.
  std::optional<double> peak_tflops;
  std::optional<Nanos> compile;
  /// Where a step stands for a TensorBoard point: how far the file's own axis rises in one.
  std::optional<double> point_stride;

  /// Copies from `other` each member that this one lacks.
  void fill_from(const LoggedConfig& other);
};

/// One of a TensorBoard file's series.
struct ScalarSummary {
  std::string tag;
  std::size_t points = 0;
  double last = 0;
};

/// The format of steps that come from a trace, and not from a log.
constexpr const char* kTraceSteps = "trace";

/// The format of a log whose one step is a whole run.
constexpr const char* kWallTime = "wall time";
constexpr const char* kWallTimeNote =
    "a wall time includes start-up, so it is no step time; laptime finds the steps of PyTorch and "
    "JAX "
    "programs that keep its PYTHONPATH, and --pattern or StepProfiler marks any others";

/// The format of a log whose one step is the mean latency in a serving benchmark's result.
constexpr const char* kRequestLatency = "request latency";

struct StepLog {
  std::string name;
  std::string format;
  /// The steps by rank. Each rank has at least one.
  std::map<int, std::vector<LoggedStep>> ranks;
  LoggedConfig setting;
  Nanos resolution{};      ///< Times were rounded to this.
  bool are_means = false;  ///< Each line is a mean over the steps since the one before.
  bool doubtful = false;   ///< It is a trace with no whole step.
  bool has_steps = true;   ///< False for a trace whose one step is merely its whole capture.
  std::string last_error;  ///< A line after its last step that tells of a crash.
  /// The one step is a mean over a whole run, whose warm-up and noise are therefore unknown.
  bool is_whole_run = false;
  std::string why_no_steps;        ///< Set if the log has no steps, though its format is known.
  std::optional<Coverage> traced;  ///< Set if the steps are a trace's.
  std::optional<StepKinds> traced_kinds;  ///< Likewise. They have no ledgers.
  /// A trace's peaks rest on more than its device's name, which a partition shares with the GPU.
  std::optional<DeviceSpec> traced_device;
  std::vector<ScalarSummary> scalars;
  std::vector<std::string> files;
  Warnings warnings;
  /// These are set if the hook found the steps, by "optimizer", "call" or "mark". Its times leave
  /// out no work, neither between steps nor on the device.
  std::string steps_by;
  std::string steps_are;  ///< As in "calls of GPT".
  Nanos other_loops{};    ///< The time in the program's loops before and after that of the steps.
  /// For what else it calls within the loop, as a second optimizer: the steps for each such call.
  std::map<std::string, double> steps_for_each;
  double after_trace_factor =
      1;  ///< How many times as long the steps after the trace came to take.
  // What became of the steps after a trace. A caller may set the first beforehand.
  bool leaves_out_after_trace = false;
  bool counts_after_trace = false;

  [[nodiscard]] bool is_of_hook() const { return !steps_by.empty(); }
};

}  // namespace laptime
