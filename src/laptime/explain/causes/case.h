// The evidence that rules look at, and the account of what they have claimed.
#pragma once

#include <deque>
#include <functional>

#include "laptime/explain/advice.h"
#include "laptime/explain/causes/cause.h"
#include "laptime/explain/features.h"

namespace laptime {

/// Some of a diff's lines, taken together.
struct Group {
  std::vector<std::size_t> members;
  std::vector<const Line*> a_lines;
  std::vector<const Line*> b_lines;
  Line a;  ///< Those, merged under their common key.
  Line b;

  [[nodiscard]] Nanos delta() const { return b.time - a.time; }
  [[nodiscard]] bool two_sided() const { return a.calls > 0 && b.calls > 0; }
  [[nodiscard]] const Line& slower() const { return delta() >= 0ns ? b : a; }
  [[nodiscard]] const Line& faster() const { return delta() >= 0ns ? a : b; }
  [[nodiscard]] bool same_calls() const;
  /// Whether both sides have one and the same known shape.
  [[nodiscard]] bool same_shapes() const {
    return !a.key.shapes.empty() && a.key.shapes == b.key.shapes;
  }
  [[nodiscard]] bool all(const std::function<bool(const Line&)>& holds) const;
};

using Groups = std::vector<const Group*>;

class Case {
 public:
  Case(const Job& job_a, const Job& job_b, const Judgement& judged, std::span<const DiffLine> lines,
       SideNames side_names);

  const Job& a;
  const Job& b;
  const Judgement& judgement;
  const SideNames names;

  /// Compute that is still open, by operation: at each shape that both runs have, then the rest.
  [[nodiscard]] Groups operations(const std::function<bool(const Group&)>& wanted) const;
  /// Compute that a run gives no operator for, as in a graph replay, with its like in the other.
  [[nodiscard]] const Group& unnamed() const { return unnamed_; }
  /// The open part of that, by kernel where both runs have it; then the rest, by category.
  [[nodiscard]] std::vector<Group> unnamed_kernels() const;
  /// Whether one of those is about as many products from other kernels, at several times the time,
  /// while all the rest has hardly moved. Larger products would have moved the rest too.
  [[nodiscard]] bool stands_out(const Group& products) const;
  /// The open lines of which every member is `wanted`.
  [[nodiscard]] Group select(const std::function<bool(const Line&)>& wanted) const;
  [[nodiscard]] Group idle(std::initializer_list<IdleReason> reasons) const;
  /// The idle time that depends on how many launches there are, and how far ahead the host is.
  [[nodiscard]] Group launch_gaps() const;
  [[nodiscard]] Group combine(const Groups& groups) const;

  [[nodiscard]] Nanos open(const Group& group) const;
  /// Whether a cause of this size is worth naming.
  [[nodiscard]] bool is_significant(Nanos change) const;
  /// Whether steps vary by more than `change`. It matters where nothing but a time has changed.
  [[nodiscard]] bool is_noise(Nanos change) const {
    return judgement.interval &&
           abs(change) <= judgement.interval->end / 2 - judgement.interval->start / 2;
  }
  [[nodiscard]] bool same_devices() const { return device_names(a) == device_names(b); }
  /// The name of the run that a change of `delta` is against; and the other.
  [[nodiscard]] const std::string& slow(Nanos delta) const {
    return delta >= 0ns ? names.b : names.a;
  }
  [[nodiscard]] const std::string& fast(Nanos delta) const {
    return delta >= 0ns ? names.a : names.b;
  }
  [[nodiscard]] const Job& slow_job(Nanos delta) const { return delta >= 0ns ? b : a; }

  /// For the run that is slower in all.
  [[nodiscard]] std::string advice(Tip tip) const {
    return laptime::advice(tip, slow_job(judgement.delta()));
  }

  /// Begins a cause, with its kind's usual advice, that points where `subject` is slower.
  Cause& add(CauseKind kind, std::string summary, const Group& subject);
  /// Gives `cause` this fraction of what is open of each of the group's lines.
  void claim(Cause& cause, const Group& group, double fraction = 1);
  /// Claims the group only if it moved the same way as the cause.
  void claim_along(Cause& cause, const Group& group);

  std::deque<Cause> causes;

 private:
  [[nodiscard]] Group group(std::vector<std::size_t> members) const;
  void group_operations();

  std::span<const DiffLine> lines_;
  std::vector<double> open_fraction_;
  std::vector<Nanos> open_;
  std::vector<Group> operations_;
  Group unnamed_;
};

inline bool same_sign(Nanos x, Nanos y) {
  return x != 0ns && y != 0ns && (x > 0ns) == (y > 0ns);
}

/// Whether two amounts are within `tolerance` of the larger.
bool is_near(double x, double y, double tolerance);

}  // namespace laptime
