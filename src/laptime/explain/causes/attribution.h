// A diff while its change is being attributed to causes.
//
// At first the whole change of every line is unclaimed. A rule selects groups of lines that are
// still unclaimed, judges them, adds a cause, and claims all or a fraction of those lines for it.
// So no nanosecond is explained twice.
#pragma once

#include <deque>
#include <functional>

#include "laptime/explain/advice.h"
#include "laptime/explain/causes/cause.h"
#include "laptime/explain/causes/line_group.h"

namespace laptime {

class Attribution {
 public:
  Attribution(const Job& job_a, const Job& job_b, const Judgement& judged,
              std::span<const DiffLine> lines, SideNames side_names);

  const Job& a;
  const Job& b;
  const Judgement& judgement;
  const SideNames names;
  std::deque<Cause> causes;  ///< A deque, so that a reference to one stays valid as more are added.

  /// Returns the groups of compute that are `wanted` and not wholly claimed, the largest change
  /// first. An operation has a group for each shape that both runs have, and one for its others.
  [[nodiscard]] LineGroups operations(const std::function<bool(const LineGroup&)>& wanted) const;
  /// Returns the compute for which a run records no operator, as in a graph replay, together with
  /// the same kernels in the other run. None of it is among `operations`.
  [[nodiscard]] const LineGroup& bare_kernels() const { return bare_kernels_; }
  /// Splits the bare kernels that nothing has claimed, the largest change first. There is a group
  /// for each kernel that both runs call equally often, and one for each category of the others.
  [[nodiscard]] std::vector<LineGroup> bare_kernel_groups() const;
  /// Returns whether one of those groups makes about as many matrix products with other kernels,
  /// in several times the time, while the other bare kernels have hardly moved. Larger products
  /// would have moved those too.
  [[nodiscard]] bool is_kernel_swap(const LineGroup& group) const;
  /// Returns the diff's lines that are not wholly claimed, and whose ledger lines are all `wanted`.
  [[nodiscard]] LineGroup select(const std::function<bool(const Line&)>& wanted) const;
  /// Selects the idle time that has any of these reasons.
  [[nodiscard]] LineGroup idle(std::initializer_list<IdleReason> reasons) const;
  /// Selects the idle time that depends on how many launches there are, and on how far ahead of
  /// the device the host is.
  [[nodiscard]] LineGroup launch_gaps() const;
  [[nodiscard]] LineGroup combine(const LineGroups& groups) const;

  /// Returns the part of the group's change that no cause has claimed yet.
  [[nodiscard]] Nanos unclaimed(const LineGroup& group) const;
  /// Returns whether a cause of this size is worth naming.
  [[nodiscard]] bool is_significant(Nanos change) const;
  /// Returns whether steps vary by more than `change`. That matters where a time is all the
  /// evidence.
  [[nodiscard]] bool is_noise(Nanos change) const;
  [[nodiscard]] bool same_devices() const { return device_names(a) == device_names(b); }
  /// Returns whether both runs recorded the host's calls, without which idle time has no reason.
  [[nodiscard]] bool both_see_host() const { return has_host_calls(a) && has_host_calls(b); }

  /// These return the run that a change of `delta` from A to B makes the slower, or the faster.
  [[nodiscard]] const Job& slower_job(Nanos delta) const { return delta >= 0ns ? b : a; }
  [[nodiscard]] const std::string& slower_name(Nanos delta) const { return name(delta >= 0ns); }
  [[nodiscard]] const std::string& faster_name(Nanos delta) const { return name(delta < 0ns); }
  [[nodiscard]] const std::string& name(bool of_b) const { return of_b ? names.b : names.a; }

  /// Returns the tip as it is worded for the run that is slower overall.
  [[nodiscard]] std::string advice(Tip tip) const;

  /// Adds a cause that has no claims yet. It has its kind's usual advice, and points to the place
  /// of `subject` in the run where that is slower.
  Cause& add_cause(CauseKind kind, std::string summary, const LineGroup& subject);
  /// Gives `cause` this fraction of what is unclaimed on each of the group's lines.
  void claim(Cause& cause, const LineGroup& group, double fraction = 1);
  /// Claims the group only if it moved the same way as the cause.
  void claim_if_same_sign(Cause& cause, const LineGroup& group);

 private:
  /// What is left of one of the diff's lines.
  struct Unclaimed {
    Nanos change{};
    double fraction = 1;  ///< It is kept too, since a line's change may be 0 from the start.
  };

  void group_compute();

  std::span<const DiffLine> lines_;
  std::vector<Unclaimed> unclaimed_;  // by line
  std::vector<LineGroup> operations_;
  LineGroup bare_kernels_;
};

}  // namespace laptime
