// A job: the ranks of a Profile taken together, or the part of them that a user picked.
#pragma once

#include "laptime/model/cross_rank.h"
#include "laptime/model/estimate.h"
#include "laptime/model/steps/coverage.h"

namespace laptime {

/// The ranks, the annotation and the kind of step that a report is about.
struct Selection {
  std::optional<int> rank;
  std::optional<std::string> stage;
  std::optional<std::string> kind;  ///< Or a family of kinds.

  [[nodiscard]] bool has(const RankProfile& one) const { return !rank || one.rank == *rank; }
  [[nodiscard]] bool has(const LineKey& key) const { return !stage || in_stage(key.scope, *stage); }
};

/// Which of a job's ranks were traced, and which of those can be used.
struct RankInventory {
  std::optional<int> world_size;  ///< As the traces state it.
  std::size_t traced = 0;         ///< The count of usable ranks, before any is selected.
  std::vector<int> missing;
  std::vector<int> left_out;               ///< Traced, but of no use.
  RankSource source = RankSource::kTrace;  ///< The least certain source of any rank's number.
};

struct Job {
  std::string name;  ///< What the user called it.
  Profile profile;   ///< The selected ranks.
  std::optional<std::string> stage;
  Ledger ledger;  ///< The mean over ranks and devices.
  /// The time of each steady step in nanoseconds, as a mean over ranks.
  std::vector<double> samples;
  RankInventory inventory;
  CrossRankAnalysis cross_rank;
  /// If the ledger is a mean over several processes, the step of each.
  std::vector<double> repeats;
  Coverage coverage;
  StepKinds kinds;
  std::optional<std::string> kind;  ///< The one that was selected.
  /// The mean step that its record logged without the profiler, if it has one.
  std::optional<Nanos> unprofiled_step;
  /// The same as a replay predicts it, if the job can be replayed.
  std::optional<Estimate> predicted_unprofiled_step;

  /// Returns the step without the profiler: as it was measured, or else as it is predicted.
  [[nodiscard]] std::optional<Estimate> without_profiler() const {
    if (!unprofiled_step) return predicted_unprofiled_step;
    return Estimate{*unprofiled_step, *unprofiled_step, *unprofiled_step};
  }

  /// Returns false if any rank's one step is merely its whole capture.
  [[nodiscard]] bool has_steps() const;
  /// Returns whether any rank lost too much for its step time to be trusted.
  [[nodiscard]] bool doubtful() const;
  /// Returns whether the ledger is one of host operators, since no rank has device work.
  [[nodiscard]] bool host_only() const;
  /// Returns the framework that ran the model, by a name from trace/properties.h.
  [[nodiscard]] std::string framework() const;
};

/// Returns the time of each of a rank's steps in nanoseconds, or of `stage` within each step.
std::vector<double> step_times(const RankProfile& rank, const std::optional<std::string>& stage);

/// Returns the memory of the device whose allocator peaked highest; null if none was traced.
const MemoryProfile* peak_memory(const Job& job);

/// Returns the mean over the job's ranks of one of their figures.
double mean_over_ranks(const Job& job, double RankProfile::*figure);

/// Returns how many devices the whole job ran on, traced or not. A rank with no device counts as
/// one.
std::size_t device_count(const Job& job);

/// Returns the distinct names of the job's devices, as far as they are known.
std::vector<std::string> device_names(const Job& job);

/// Returns whether the host's calls were recorded. Without them, idle time has no known reason.
bool has_host_calls(const Job& job);

}  // namespace laptime
