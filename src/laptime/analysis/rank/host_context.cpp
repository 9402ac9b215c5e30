#include "laptime/analysis/rank/host_context.h"

#include "laptime/base/table_sort.h"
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

HostContext::HostContext(const Trace& trace, const Links& links, std::optional<LaneId> step_lane,
                         const std::optional<std::string>& step_marker)
    : trace_(trace),
      main_lane_(step_lane ? step_lane : busiest_lane(trace)),
      scopes_(trace, main_lane_, step_marker),
      sites_(trace),
      nesting_(trace.operators) {
  assign_owners();
  assign_phases();
  tie_to_forward();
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

void HostContext::assign_owners() {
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

void HostContext::assign_phases() {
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

void HostContext::tie_to_forward() {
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

bool HostContext::in_composite_attention(Row row) const {
  if (row == kNoRow || owners_[row] == row) return false;
  while (row != kNoRow && !is_composite_attention(trace_.text(trace_.operators[row].name))) {
    row = nesting_.parent(row);
  }
  return row != kNoRow;
}

Row HostContext::outermost(Row row) const {
  // Custom operators and compiled regions wrap whole models, so only the framework's own count.
  const auto is_builtin = [&](Row op) {
    return op != kNoRow && trace_.text(trace_.operators[op].name).starts_with("aten::");
  };
  while (is_builtin(row) && is_builtin(nesting_.parent(row))) row = nesting_.parent(row);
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
  while (row != kNoRow && trace_.operators[row].sequence < 0) row = nesting_.parent(row);
  return row != kNoRow;
}

Context HostContext::context(Row inner, const Span& span) const {
  Context context{.inner = inner, .scope = scopes_.at(span.lane, span.start)};
  if (inner != kNoRow) {
    context.owner = owners_[inner];
    context.phase = phases_[inner];
    context.forward = forwards_[inner];
    context.owner_is_forward = in_composite_attention(context.forward);
    if (context.owner_is_forward) context.owner = owners_[context.forward];
  }
  const bool in_backward_pass =
      context.phase == Phase::kBackward || context.phase == Phase::kRecompute;
  if (!in_backward_pass && scopes_.in_optimiser(context.scope) && !records_gradients(inner)) {
    context.phase = Phase::kOptimiser;
  }
  return context;
}

Context HostContext::of_call(const Span& call) const {
  return context(nesting_.around(call), call);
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
