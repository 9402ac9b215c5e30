// All that detectors know of two runs. It is worked out once, and no detector changes it.
#pragma once

#include "laptime/analysis/verdict/verdict.h"
#include "laptime/explain/features/conditions.h"
#include "laptime/explain/features/group.h"
#include "laptime/model/profile/signs.h"

namespace laptime {

/// Two runs, or one kind of step in each, with their matched lines.
struct DiffInput {
  const Job& a;
  const Job& b;
  const Judgement& judgement;
  std::span<const DiffLine> lines;
  const Sides<Conditions>& conditions;
  const Thresholds& thresholds;
};

/// How often per step each run makes a call that idle time is charged to, such as `aten::item`.
struct CallChange : Sides<double> {
  std::string name;
};

struct DiffFeatures : DiffInput {
  explicit DiffFeatures(const DiffInput& input);

  std::vector<Group> groups;  ///< Of compute. The largest change comes first.
  LineGroup collectives;
  LineGroup bulk_copies;
  LineGroup small_copies;  ///< Between the host and the device.
  LineGroup minor_copies;  ///< On the device, if they are too little to be a cause of their own.
  // Idle time, by its reason.
  LineGroup compiling;
  LineGroup allocating;
  LineGroup syncs;
  LineGroup stalls;
  LineGroup changed_stalls;  ///< Long stalls that differ, and not just in how well they hide.
  LineGroup queue;
  LineGroup gaps;  ///< What depends on how far the host is ahead, with the other stalls.
  Sides<double> launches;
  Sides<double> graph_launches;
  Sides<Nanos> compute;
  std::optional<double> host_factor;  ///< As in step_parts.h.
  bool same_devices = false;
  bool both_have_signs = false;
  bool both_see_host = false;  ///< Without the host's calls, idle time has no reason.

  [[nodiscard]] const Job& slower_job(Nanos delta) const { return delta >= 0ns ? b : a; }
  [[nodiscard]] Groups where(const std::function<bool(const Group&)>& wanted) const;
  /// Returns the diff's lines whose ledger lines are all `wanted`.
  [[nodiscard]] LineGroup select(const std::function<bool(const Line&)>& wanted) const;
  [[nodiscard]] LineGroup combine(const Groups& some) const;
  /// Returns half the width of the change's interval: what steps vary by. It is 0 if unknown.
  [[nodiscard]] Nanos noise() const;
  /// Returns whether a change in time alone is worth naming.
  [[nodiscard]] bool is_significant(Nanos change, double min_share) const;

  /// These claim a fraction of the change on each line.
  [[nodiscard]] Claims claim(const LineGroup& group, double fraction = 1) const;
  [[nodiscard]] Claims claim(const Groups& some) const;
  /// Claims the change in the part of each line that bears the sign.
  [[nodiscard]] Claims claim(const LineGroup& group, Sign sign) const;
};

/// Returns B's time over A's for the same kernels on the same work, if nearly all moved together.
std::optional<double> common_slowdown(const DiffFeatures& diff);

Nanos change_of(const Groups& groups);
Nanos change_of(const Claims& claims);
Sides<double> calls_of(const Groups& groups);
Sides<Tally> with_sign(const Groups& groups, Sign sign);
void append(Claims& claims, const Claims& more);

/// Returns the calls in a group of idle lines whose number changed, the largest change first.
std::vector<CallChange> call_changes(const LineGroup& idle, const Thresholds& thresholds);

}  // namespace laptime
