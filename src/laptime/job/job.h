// A job: the ranks of a Profile taken together, or the part of them that a user picked.
#pragma once

#include "laptime/job/roster.h"
#include "laptime/job/teamwork.h"
#include "laptime/profile/coverage.h"

namespace laptime {

struct Job {
  std::string name;  ///< What the user called it.
  Profile profile;   ///< The selected ranks.
  std::optional<std::string> stage;
  Ledger ledger;  ///< The mean over ranks and devices.
  /// The time of each steady step in nanoseconds, as a mean over ranks.
  std::vector<double> samples;
  Roster roster;
  Teamwork team;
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

/// Throws if the profile has no such rank or stage.
Job make_job(std::string name, Profile profile, const Selection& selection = {});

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
