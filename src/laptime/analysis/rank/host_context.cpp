#include "laptime/analysis/rank/host_context.h"

#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

/// Returns the lane with the most operators, leaving aside threads that only compute gradients.
/// Without operators, returns the busiest of the lanes that both make calls and have annotations.
std::optional<LaneId> busiest_lane(const Trace& trace) {
  struct Activity {
    bool backward = false;
    bool calls = false;
    bool annotated = false;
    std::size_t events = 0;
  };
  std::map<LaneId, Activity> lanes;
  for (const Operator& op : trace.operators) {
    Activity& activity = lanes[op.lane];
    activity.backward = activity.backward || op.role == OperatorRole::kBackwardNode;
    ++activity.events;
  }
  if (lanes.empty()) {
    for (const Call& call : trace.calls) {
      Activity& activity = lanes[call.lane];
      activity.calls = true;
      ++activity.events;
    }
    for (const Annotation& annotation : trace.annotations) {
      // A loader's thread has annotations too, but no calls.
      Activity& activity = lanes[annotation.lane];
      activity.annotated = true;
      ++activity.events;
    }
  }
  const auto busiest = std::ranges::max_element(lanes, {}, [](const auto& lane) {
    return std::tuple(!lane.second.backward, lane.second.calls && lane.second.annotated,
                      lane.second.events);
  });
  if (busiest == lanes.end()) return std::nullopt;
  return busiest->first;
}

}  // namespace

HostContext::HostContext(const Trace& trace, const Links& links, Sites sites, OperatorTree tree,
                         std::optional<LaneId> step_lane,
                         const std::optional<std::string>& step_marker)
    : trace_(trace),
      main_lane_(step_lane ? step_lane : busiest_lane(trace)),
      scopes_(trace, main_lane_, step_marker),
      sites_(std::move(sites)),
      tree_(std::move(tree)) {
  if (trace.symbols->instructions.size() > 1) place_instructions(links);
}

void HostContext::place_instructions(const Links& links) {
  // An instruction is nearly always launched from where it was the last time.
  std::vector<std::optional<std::pair<ScopeId, ScopeId>>> last(trace_.symbols->instructions.size());

  for (Row row = 0; row < trace_.work.size(); ++row) {
    const ScopeId outer = scope_of_work(row, links.launch[row]);
    const InstructionId instruction = trace_.work[row].instruction;
    auto& known = last[index_of(instruction)];
    if (!known || known->first != outer) known = {outer, scopes_.extend(outer, instruction)};
    work_scopes_.push_back(known->second);
  }
}

bool HostContext::in_composite_attention(Row row) const {
  if (row == kNoRow || tree_.owner(row) == row) return false;
  while (row != kNoRow && !is_composite_attention(trace_.text(trace_.operators[row].name))) {
    row = operators().parent(row);
  }
  return row != kNoRow;
}

Row HostContext::outermost(Row row) const {
  // Custom operators and compiled regions wrap whole models, so only the framework's own count.
  const auto is_builtin = [&](Row op) {
    return op != kNoRow && trace_.text(trace_.operators[op].name).starts_with("aten::");
  };
  while (is_builtin(row) && is_builtin(operators().parent(row))) row = operators().parent(row);
  return row;
}

Origin HostContext::origin(const Context& context, const Span& span) const {
  if (context.forward == kNoRow) {
    return {.site = sites_.at(span),
            .scope = context.scope,
            .is_of_optimiser = context.phase == Phase::kOptimiser};
  }
  const Operator& forward = trace_.operators[context.forward];
  return {sites_.at(forward), scopes_.at(forward.lane, forward.start), forward.name};
}

std::string Origin::place(const HostContext& host) const {
  if (site.module != ModuleId{}) return host.sites().module_path(site.module);
  if (is_of_optimiser) return scope_label(host.scopes().path(scope));
  return scope_label(host.scopes().path_without_optimiser(scope));
}

/// An optimizer that is given a closure, as Lightning's is, runs the forward pass inside its step.
bool HostContext::records_gradients(Row row) const {
  while (row != kNoRow && trace_.operators[row].sequence < 0) row = operators().parent(row);
  return row != kNoRow;
}

Context HostContext::context(Row inner, const Span& span) const {
  Context context{.inner = inner, .scope = scopes_.at(span.lane, span.start)};
  if (inner != kNoRow) {
    context.owner = tree_.owner(inner);
    context.phase = tree_.phase(inner);
    context.forward = tree_.forward(inner);
    context.owner_is_forward = in_composite_attention(context.forward);
    if (context.owner_is_forward) context.owner = tree_.owner(context.forward);
  }
  const bool in_backward_pass =
      context.phase == Phase::kBackward || context.phase == Phase::kRecompute;
  if (!in_backward_pass && scopes_.in_optimiser(context.scope) && !records_gradients(inner)) {
    context.phase = Phase::kOptimiser;
  }
  return context;
}

Context HostContext::of_call(const Span& call) const {
  return context(operators().around(call), call);
}

ScopeId HostContext::scope_of_work(Row work, Row launch) const {
  if (work < work_scopes_.size()) return work_scopes_[work];
  if (launch == kNoRow) return {};
  return scopes_.at(trace_.calls[launch].lane, trace_.calls[launch].start);
}

Context HostContext::of_work(Row work, Row launch) const {
  Context context;
  if (launch != kNoRow) context = of_call(trace_.calls[launch]);
  if (const InstructionId id = trace_.work[work].instruction; id != InstructionId{}) {
    context.phase = trace_.instruction(id).phase;
    context.scope = work_scopes_[work];
  }
  return context;
}

Context HostContext::of_operator(Row row) const {
  return context(row, trace_.operators[row]);
}

}  // namespace laptime
