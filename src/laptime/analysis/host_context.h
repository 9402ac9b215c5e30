// What the host was doing at each launch: in which operator, phase and scope.
#pragma once

#include "laptime/analysis/nesting.h"
#include "laptime/analysis/operations/operation.h"
#include "laptime/analysis/scopes.h"

namespace laptime {

/// Rows are of the trace's operators.
struct Context {
  Row inner = kNoRow;  ///< The innermost operator.
  Row owner = kNoRow;  ///< The one whose line it is: the same, or an attention or a convolution.
  Phase phase = Phase::kUnknown;
  ScopeId scope{};
};

class HostContext {
 public:
  HostContext(const Trace& trace, std::optional<LaneId> step_lane,
              const std::optional<std::string>& step_marker);

  [[nodiscard]] Context of_call(const Span& call) const;
  [[nodiscard]] Context of_operator(Row row) const;

  /// The thread that runs the loop.
  [[nodiscard]] std::optional<LaneId> main_lane() const { return main_lane_; }
  [[nodiscard]] const Scopes& scopes() const { return scopes_; }
  [[nodiscard]] const Nesting<Operator>& operators() const { return nesting_; }

  /// What the operator at `row` does.
  [[nodiscard]] Operation describe(Row row) const;

 private:
  void assign_owners();
  void assign_phases();
  [[nodiscard]] Context context(Row inner, const Span& span) const;

  const Trace& trace_;
  std::optional<LaneId> main_lane_;
  Scopes scopes_;
  Nesting<Operator> nesting_;
  std::vector<Row> owners_;
  std::vector<Phase> phases_;
};

}  // namespace laptime
