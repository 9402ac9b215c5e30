// Tells what the host was doing at each launch: its operator, its phase and its scope.
#pragma once

#include "laptime/analysis/rank/links.h"
#include "laptime/analysis/rank/operator_tree.h"
#include "laptime/analysis/rank/scopes.h"
#include "laptime/analysis/rank/sites.h"

namespace laptime {

/// What a launch or an operator was part of. The rows are those of the trace's operators.
struct Context {
  Row inner = kNoRow;  ///< The innermost operator.
  /// The operator whose ledger line it is on: `inner`, or an attention or a convolution around it.
  Row owner = kNoRow;
  Phase phase = Phase::kUnknown;
  ScopeId scope{};
  Row forward = kNoRow;           ///< In backward, the operator whose gradient is being computed.
  bool owner_is_forward = false;  ///< The line is the backward pass of `owner`.
};

class HostContext;

/// Where in the program work came from. Backward work has the origin of its forward operator.
struct Origin {
  Site site;
  ScopeId scope{};
  StringId forward{};
  bool is_of_optimiser = false;  ///< The model's own work may also run inside an optimizer's step.

  /// Returns the path of modules or, if there is none, of annotations.
  [[nodiscard]] std::string place(const HostContext& host) const;
  auto operator<=>(const Origin&) const = default;
};

class HostContext {
 public:
  HostContext(const Trace& trace, const Links& links, Sites sites, OperatorTree tree,
              std::optional<LaneId> step_lane, const std::optional<std::string>& step_marker);

  [[nodiscard]] Context of_call(const Span& call) const;
  /// Returns the context of the work's launch, if it has one, refined by its compiled instruction.
  [[nodiscard]] Context of_work(Row work, Row launch) const;
  [[nodiscard]] ScopeId scope_of_work(Row work, Row launch) const;
  [[nodiscard]] Context of_operator(Row row) const;

  [[nodiscard]] Origin origin(const Context& context, const Span& span) const;
  /// Returns the operator that the program itself called, or that a backward node did. Returns
  /// kNoRow for kNoRow.
  [[nodiscard]] Row outermost(Row row) const;

  /// Returns the thread that runs the loop.
  [[nodiscard]] std::optional<LaneId> main_lane() const { return main_lane_; }
  [[nodiscard]] const Scopes& scopes() const { return scopes_; }
  [[nodiscard]] const Sites& sites() const { return sites_; }
  [[nodiscard]] const Nesting<Operator>& operators() const { return tree_.nesting(); }

 private:
  void place_instructions(const Links& links);
  [[nodiscard]] bool in_composite_attention(Row row) const;
  [[nodiscard]] bool records_gradients(Row row) const;
  [[nodiscard]] Context context(Row inner, const Span& span) const;

  const Trace& trace_;
  std::optional<LaneId> main_lane_;
  Scopes scopes_;
  Sites sites_;
  OperatorTree tree_;
  PagedTable<ScopeId> work_scopes_{trace_.pager()};  // empty if no work has an instruction
};

}  // namespace laptime
