// The features of one operation at one shape, or at the shapes that only one run has: how its work,
// types, layouts and kernels differ between the runs.
#pragma once

#include "laptime/explain/features/purpose.h"
#include "laptime/explain/features/shape_pairs.h"
#include "laptime/explain/hypothesis.h"

namespace laptime {

/// What a group's work is counted in, the best evidence first.
enum class WorkUnit : std::uint8_t {
  kFlops,
  kElements,
  kBlocks,      ///< Of its kernels' grids.
  kLikeOthers,  ///< Its calls, each grown as the grids of other operations did.
  kCalls,
};

/// Such work cannot replace an operator, and comes and goes with a change of type or of layout.
enum class DataMove : std::uint8_t { kNone, kCast, kTranspose };

struct TypeChange {
  std::string from;  ///< The type whose calls fall most from A to B.
  std::string to;    ///< The type whose calls rise most.
  double calls = 0;  ///< That rise, per step.
  /// It rests on the names of kernels that are no matrix products, which say less surely.
  bool is_guess = false;
};

struct Group : LineGroup {
  Purpose purpose = Purpose::kModel;
  /// A run records no operator for it, as in a graph replay. Its calls are then its kernels.
  bool is_bare = false;
  bool has_shapes = false;       ///< In both runs.
  bool has_free_shapes = false;  ///< A dimension varies from step to step.
  bool is_long = false;          ///< Its kernels last long enough for their time to follow work.
  bool same_kernels = false;
  /// The time of operations that the other run never does; if it is bare, of such kernels.
  Sides<Nanos> own_time;
  DataMove move = DataMove::kNone;

  WorkUnit unit = WorkUnit::kCalls;
  Sides<double> work;
  bool same_work = false;  ///< It is known to be, by its shapes or its grids.
  bool is_split = false;   ///< Nearly the same work is cut into a very different number of calls.
  /// The calls that one run has beyond the other take far longer than the rest.
  bool has_unlike_calls = false;
  double share_of_work = 0;  ///< The part of its change that more or less work accounts for.
  std::optional<DimensionChange> dimension;

  std::optional<TypeChange> type;
  bool layouts_differ = false;
  /// Each run spends much of a matrix operation in inner operators that the other lacks, as with
  /// cuDNN's attention against FlashAttention.
  bool back_ends_differ = false;
  /// Most of a matrix operation's change lies in inner operators that only one run has, such as the
  /// one that adds a bias.
  bool inner_operators_differ = false;

  /// Returns whether a call runs the same kernels in both runs, and nothing says that it does more.
  [[nodiscard]] bool runs_the_same_kernels() const {
    return same_kernels && !has_free_shapes &&
           (same_shapes() || (same_calls && share_of_work == 0));
  }
  [[nodiscard]] bool has_other_type() const { return type && !type->is_guess; }
  /// Returns how many times as long B's kernels take as A's, for a unit of work. Both must have
  /// some.
  [[nodiscard]] double unit_time_ratio() const {
    return (to_double(b.busy) + 1) / (to_double(a.busy) + 1) * work.a / work.b;
  }
  /// Returns the same, of the run where they are slower.
  [[nodiscard]] double slowdown() const {
    return two_sided() ? factor_between(unit_time_ratio(), 1) : 1;
  }
};

using Groups = std::vector<const Group*>;

inline std::vector<const LineGroup*> line_groups(const Groups& groups) {
  return {groups.begin(), groups.end()};
}

/// Fills in what the group's own lines show, but for `own_time` and what follows from its work.
Group describe_group(LineGroup lines, bool is_bare, const Thresholds& thresholds);

/// Returns how much longer B spends than A in those of the group's kernels that are `wanted`.
Nanos change_in_kernels(const LineGroup& group, bool (*wanted)(std::string_view name));

}  // namespace laptime
