// A run record: a folder that says what was run, where, and how it went. See docs/experiments.md.
#pragma once

#include "laptime/base/names.h"
#include "laptime/base/time.h"
#include "laptime/model/machine/code.h"
#include "laptime/model/machine/environment.h"

namespace laptime {

enum class RunStatus : std::uint8_t { kPass, kFail, kOom, kTimeout, kBlocked };

template <>
inline constexpr std::array kNames<RunStatus>{"pass", "fail", "oom", "timeout", "blocked"};

/// The files of a record. The first is written last, so a folder that has it is whole.
constexpr const char* kRecordFile = "/run.json";
constexpr const char* kOutputLog = "/output.log";
constexpr const char* kServerLog = "/server.log";
constexpr const char* kWarmupLog = "/server-warmup.log";
constexpr const char* kSamplesFile = "/gpu.csv";
constexpr const char* kReproScript = "/repro.sh";
constexpr const char* kProfileFolder = "/profile";

struct StepSummary {
  std::string format;  ///< The format of the log that the steps came from.
  std::size_t steady = 0;
  std::size_t warmup = 0;
  Nanos step{};
  std::map<std::string, Nanos> stages;
};

/// Sums are over the GPUs that the run used.
struct GpuUsage {
  std::vector<int> indices;
  std::size_t samples = 0;
  std::optional<double> energy_j;
  std::optional<double> busy_power_w;
  std::optional<double> busy_clock_mhz;  ///< Of the slowest GPU.
  std::optional<double> peak_bytes;      ///< Of the fullest GPU.
  std::optional<double> throttled;       ///< The share of samples that were throttled.
  std::vector<std::string> throttling;
  std::vector<std::string> tenants;
};

/// One combination of a sweep's matrix.
struct PointName {
  std::string label;
  std::size_t position = 0;
  VariableChanges axes;
};

/// What run.json holds. No member holds a secret.
struct RunRecord {
  std::string path;    ///< Where it was read from, which is not stored.
  std::string folder;  ///< Where it was written.
  std::vector<std::string> command;
  std::vector<std::string> server;
  std::string directory;
  /// A fingerprint of the command's code. Records of release 0.1 have none.
  std::string code;
  /// The code that was not as in its commit. It is unknown outside git, and in release 0.1.
  std::optional<FileVersions> uncommitted_code;
  std::string started;
  RunStatus status = RunStatus::kBlocked;
  std::string reason;
  std::optional<int> exit_status;
  std::optional<Nanos> wall;
  Environment environment;
  /// The variables that affect speed, switches, and any that were set for this run.
  Variables variables;
  std::optional<int> devices;
  int warmups = 0;  ///< Whole runs that came before it, or before the first of its repeats.
  bool traced = false;
  std::optional<PointName> point;
  Variables fields;  ///< What the user stated about the run, for `compare`.
  std::optional<std::string> pattern;
  std::optional<int> max_steps;  ///< As given by --steps.
  std::optional<StepSummary> steps;
  std::string steps_are;  ///< What the hook took for the steps, if it found them.
  GpuUsage gpu;
  Warnings warnings;

  [[nodiscard]] bool passed() const { return status == RunStatus::kPass; }
  /// Whether laptime ended the command, which had run enough steps.
  [[nodiscard]] bool was_ended() const { return passed() && max_steps && !exit_status; }
  /// Whether the hook paused the command to trace it, which its own figures then include.
  [[nodiscard]] bool was_paused() const { return traced && !steps_are.empty(); }
  /// Returns the status with its reason: "oom (CUDA out of memory...)".
  [[nodiscard]] std::string outcome() const;
};

Object record_data(const RunRecord& record);
void write_record(const RunRecord& record);

bool is_record(const std::string& folder);
/// Throws an error that names the file if the record is damaged, or of a later version.
RunRecord read_record(const std::string& folder);

/// Parses one of laptime's stored JSON files, whose version is under `key`. Throws if that version
/// is later than `newest`.
Value read_versioned(const std::string& path, const char* key, int newest);

}  // namespace laptime
