// Finds, for each group of A's steps, what B takes for the same work.
//
// A decode is held against B's at that batch size. Where sizes vary freely, B's time lies between
// its two groups that are nearest in size. What then still differs, as the lengths that attention
// reads do, is made up for by stretching B's lines.
#pragma once

#include "laptime/model/profile/ledger_sum.h"
#include "laptime/model/steps/kinds.h"

namespace laptime {

/// One of B's groups, as a part of what stands against one of A's.
struct GroupPart {
  std::size_t group = 0;
  double weight = 1;
  Stretch stretch;
  double time = 0;  ///< The group's, once it is stretched.
};

struct MatchedGroup {
  std::size_t a = 0;
  std::vector<GroupPart> b;  ///< Their weights sum to 1.
  double guess = 0;          ///< The standard error of B's time that comes from stretching it.
  /// One of the two has only its capture's first step, which may be warm-up. B is then taken to
  /// idle as A does.
  bool is_cold = false;
  double ignored_idle = 0;  ///< How much more it really did.
  /// How much more B idles as it is taken. It is 0 unless both make about as many launches.
  double more_idle = 0;
  double more_busy = 0;  ///< How much longer B's device works.

  [[nodiscard]] double b_time() const;
};

struct KindMatching {
  /// The runs' own, except that a family whose sizes do not compare is one group.
  StepKinds a;
  StepKinds b;
  std::vector<MatchedGroup> matches;
};

KindMatching match_kinds(const StepKinds& a, const StepKinds& b);

}  // namespace laptime
