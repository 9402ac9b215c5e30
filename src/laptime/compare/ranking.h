// Runs in groups of like work, each against its group's baseline. `diff` is this on two runs.
//
// `rank_runs` goes through these steps, each of which has a file:
//   basis          chooses what the runs are timed by
//   prepare        names them, and applies --set
//   groups         puts runs of like work together, and suspects finds those that did less
//   comparison     judges each run against its baseline
//   yields         works out throughput for each device, dollar and joule
//   comparability  lists what a reader must know before believing a ratio
#pragma once

#include "laptime/compare/comparison.h"
#include "laptime/compare/notes.h"

namespace laptime {

/// Rates are in the group's unit, and count all replicas. Times never do.
struct RankedRun {
  Run run;
  std::size_t group = 0;
  /// The entry that it is set against: its group's baseline or, for that one, the first baseline.
  std::size_t against = 0;
  std::optional<Comparison> comparison;
  /// How many times as fast as its group's baseline it is. There is none unless that is a fair
  /// claim.
  std::optional<double> speedup;

  std::optional<double> devices;
  std::string setup;  ///< How it differs from the others in its group, beyond what its name says.
  std::optional<double> per_device;      ///< In a second.
  std::optional<double> device_seconds;  ///< For an item.
  double work = 1;                       ///< In a unit, over the baseline's.
  std::optional<double> efficiency;
  std::optional<double> price;  ///< Of a device for an hour.
  std::optional<double> per_dollar;
  std::optional<double> per_joule;
  std::optional<double> speed;  ///< What one user gets: tokens, or else items, in a second.
  std::optional<bool> on_front;

  [[nodiscard]] bool extrapolated() const;
  /// Returns its name, which says if it was not measured.
  [[nodiscard]] std::string label() const;
};

struct RunGroup {
  std::string name;  ///< What sets it apart; empty if there is no other.
  std::vector<std::size_t> members;
  std::size_t baseline = 0;
  std::optional<Metric> metric;
  std::string item;
  std::string unit;     ///< "token", or the item.
  bool priced = false;  ///< Its front is by the dollar, and not by the device.
};

struct Ranking {
  std::vector<RankedRun> entries;  ///< In the order that they were given in.
  std::vector<RunGroup> groups;
  std::size_t baseline = 0;                  ///< The first, or the first that --baseline names.
  std::vector<RunDifference> comparability;  ///< The gravest first.
  CompareOptions options;
  Warnings warnings;

  /// Returns the members that have the group's metric.
  [[nodiscard]] std::vector<const RankedRun*> measured(const RunGroup& group) const;
  [[nodiscard]] const RankedRun& baseline_of(const RankedRun& entry) const;
  [[nodiscard]] bool is_baseline(const RankedRun& entry) const {
    return &entry == &baseline_of(entry);
  }
  /// Returns its comparison if that is within its group, or if there are just two runs.
  [[nodiscard]] const Comparison* answer_for(const RankedRun& entry) const;
  /// Compares any two entries, by the figure that suits them.
  [[nodiscard]] std::optional<Comparison> compare(const RankedRun& a, const RankedRun& b) const;
};

/// Throws if an option names no run.
Ranking rank_runs(std::vector<Run> runs, const CompareOptions& options);

}  // namespace laptime
