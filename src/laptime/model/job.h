// A job: the ranks of a Profile taken together, or the part of them that a user picked.
#pragma once

#include "laptime/model/cross_rank.h"
#include "laptime/model/steps/coverage.h"

namespace laptime {

/// The ranks and the annotation that a report is about.
struct Selection {
  std::optional<int> rank;
  std::optional<std::string> stage;

  [[nodiscard]] bool has(const RankProfile& one) const { return !rank || one.rank == *rank; }
  [[nodiscard]] bool has(const LineKey& key) const { return !stage || in_stage(key, *stage); }
};

struct Roster {
  std::optional<int> world_size;  ///< As the traces state it.
  std::size_t traced = 0;         ///< Ranks that are used, before any is selected.
  std::vector<int> missing;
  std::vector<int> left_out;               ///< Traced, but of no use.
  RankSource source = RankSource::kTrace;  ///< The least certain of those that gave the numbers.
};

struct Job {
  std::string name;  ///< What the user called it.
  Profile profile;   ///< The selected ranks.
  std::optional<std::string> stage;
  Ledger ledger;  ///< The mean over ranks and devices.
  /// The time of each steady step in nanoseconds, as a mean over ranks.
  std::vector<double> samples;
  Roster roster;
  CrossRankAnalysis cross_rank;
  /// If the ledger is a mean over several processes, the step of each.
  std::vector<double> repeats;
  Coverage coverage;

  /// False if any rank's one step is merely its whole capture.
  [[nodiscard]] bool has_steps() const;
  /// Whether any rank lost too much for its step time to be trusted.
  [[nodiscard]] bool doubtful() const;
  /// Whether the ledger is one of host operators.
  [[nodiscard]] bool host_only() const;
  /// As in trace/properties.h.
  [[nodiscard]] std::string framework() const;
};

/// The time of each of a rank's steps in nanoseconds, or of `stage` within it.
std::vector<double> step_times(const RankProfile& rank, const std::optional<std::string>& stage);

/// The device whose allocator peaked highest; null if none was traced.
const MemoryProfile* peak_memory(const Job& job);

/// A figure of each rank, as a mean over them.
double mean_over_ranks(const Job& job, double RankProfile::*figure);

/// The devices that the whole job ran on, traced or not; for one without any, its ranks.
std::size_t device_count(const Job& job);

/// The distinct names of the job's devices, as far as they are known.
std::vector<std::string> device_names(const Job& job);

/// Whether the host's calls were recorded, without which idle time has no reason.
bool sees_host(const Job& job);

}  // namespace laptime
