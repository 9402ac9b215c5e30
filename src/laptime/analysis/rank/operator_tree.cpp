#include "laptime/analysis/rank/operator_tree.h"

#include "laptime/base/table_sort.h"

namespace laptime {

OperatorTree::OperatorTree(const Trace& trace) : trace_(trace), nesting_(trace.operators) {
  assign_owners();
  assign_phases();
  tie_to_forward();
}

void OperatorTree::assign_owners() {
  const PagedTable<Operator>& operators = trace_.operators;
  std::vector<std::optional<Ownership>> by_name(trace_.symbols->strings.size());
  // The first pass finds the outermost operator that owns all beneath it, and the operator that
  // describes it best. The second makes that one the owner.
  PagedTable<Row> described_by(trace_.pager(), operators.size(), kNoRow);
  for (Row row = 0; row < operators.size(); ++row) {
    std::optional<Ownership>& known = by_name[index_of(operators[row].name)];
    if (!known) known = ownership(trace_.text(operators[row].name));
    const Row parent = nesting_.parent(row);
    Row owner = parent == kNoRow ? kNoRow : owners_[parent];
    if (owner == kNoRow && *known != Ownership::kOwnKernels) owner = row;
    // Autocast calls an operator again, with the types that it really runs in.
    if (owner != kNoRow &&
        (operators[row].name == operators[owner].name || *known == Ownership::kDescribesOwner)) {
      described_by.edit(owner) = row;
    }
    owners_.push_back(owner);
  }
  for (Row row = 0; row < operators.size(); ++row) {
    const Row outermost_owner = owners_[row];
    owners_.edit(row) = outermost_owner == kNoRow ? row : described_by[outermost_owner];
  }
}

void OperatorTree::assign_phases() {
  for (Row row = 0; row < trace_.operators.size(); ++row) {
    const Operator& op = trace_.operators[row];
    const Row parent = nesting_.parent(row);
    Phase phase = Phase::kForward;
    if (parent != kNoRow) phase = phases_[parent];
    if (op.role == OperatorRole::kBackwardNode) {
      phase = Phase::kBackward;
    } else if (phase == Phase::kBackward && op.sequence >= 0) {
      phase = Phase::kRecompute;  // backward operators record no gradients
    }
    phases_.push_back(phase);
  }
}

void OperatorTree::tie_to_forward() {
  // A backward node has the sequence number of its forward operator. Operators that record no
  // gradient show the next number too, so the last operator to show a number made the node.
  const PagedTable<Operator>& operators = trace_.operators;
  struct Recorded {
    Nanos start;
    std::int32_t sequence;
    Row row;
  };
  const auto order = [](const auto& op) { return std::pair(op.sequence, op.start.count()); };
  PagedTable<Recorded> recorded(trace_.pager());
  for (Row row = 0; row < operators.size(); ++row) {
    if (operators[row].sequence >= 0 && operators[row].role == OperatorRole::kPlain) {
      recorded.push_back({operators[row].start, operators[row].sequence, row});
    }
  }
  stable_sort_by(recorded, order);
  forwards_.resize(operators.size(), kNoRow);
  std::size_t after = 0;
  for (Row row = 0; row < operators.size(); ++row) {
    if (phases_[row] != Phase::kBackward) continue;
    const Operator op = operators[row];
    if (op.role == OperatorRole::kBackwardNode && op.sequence >= 0) {
      after = lower_bound_near(recorded, after, order(op), order);
      if (after > 0 && recorded[after - 1].sequence == op.sequence) {
        forwards_.edit(row) = recorded[after - 1].row;
      }
    } else if (nesting_.parent(row) != kNoRow) {
      forwards_.edit(row) = forwards_[nesting_.parent(row)];
    }
  }
}

}  // namespace laptime
