// How a trace's operators nest, and what each takes from those around it.
#pragma once

#include "laptime/analysis/operations/operation.h"
#include "laptime/analysis/rank/nesting.h"

namespace laptime {

class OperatorTree {
 public:
  explicit OperatorTree(const Trace& trace);

  [[nodiscard]] const Nesting<Operator>& nesting() const { return nesting_; }
  /// Returns the operator whose ledger line this one is on.
  [[nodiscard]] Row owner(Row row) const { return owners_[row]; }
  [[nodiscard]] Phase phase(Row row) const { return phases_[row]; }
  /// In backward, returns the operator whose gradient is being computed. Otherwise returns kNoRow.
  [[nodiscard]] Row forward(Row row) const { return forwards_[row]; }

 private:
  void assign_owners();
  void assign_phases();
  void tie_to_forward();

  const Trace& trace_;
  Nesting<Operator> nesting_;
  PagedTable<Row> owners_{trace_.pager()};
  PagedTable<Phase> phases_{trace_.pager()};
  PagedTable<Row> forwards_{trace_.pager()};
};

}  // namespace laptime
