#include "laptime/analysis/host_context.h"

namespace laptime {
namespace {

/// The lane with the most calls and operators, leaving aside threads that only compute gradients.
std::optional<LaneId> busiest_lane(const Trace& trace) {
  struct Activity {
    bool backward = false;
    std::size_t events = 0;
  };
  std::map<LaneId, Activity> lanes;
  for (const Operator& op : trace.operators) {
    Activity& activity = lanes[op.lane];
    activity.backward = activity.backward || op.role == OperatorRole::kBackwardNode;
    ++activity.events;
  }
  if (lanes.empty()) {
    for (const Call& call : trace.calls) ++lanes[call.lane].events;
    for (const Annotation& annotation : trace.annotations) ++lanes[annotation.lane].events;
  }
  const auto busiest = std::ranges::max_element(lanes, {}, [](const auto& lane) {
    return std::pair(!lane.second.backward, lane.second.events);
  });
  return busiest == lanes.end() ? std::nullopt : std::optional(busiest->first);
}

}  // namespace

HostContext::HostContext(const Trace& trace, std::optional<LaneId> step_lane,
                         const std::optional<std::string>& step_marker)
    : trace_(trace),
      main_lane_(step_lane ? step_lane : busiest_lane(trace)),
      scopes_(trace, main_lane_, step_marker),
      nesting_(trace.operators) {
  assign_owners();
  assign_phases();
}

void HostContext::assign_owners() {
  const std::vector<Operator>& operators = trace_.operators;
  std::vector<std::optional<Ownership>> by_name(trace_.symbols->strings.size());
  // First the outermost operator that owns all beneath it, and the best description of that.
  std::vector<Row> described_by(operators.size(), kNoRow);
  owners_.assign(operators.size(), kNoRow);
  for (Row row = 0; row < operators.size(); ++row) {
    std::optional<Ownership>& known = by_name[index_of(operators[row].name)];
    if (!known) known = ownership(trace_.text(operators[row].name));
    const Row parent = nesting_.parent(row);
    Row& owner = owners_[row];
    if (parent != kNoRow) owner = owners_[parent];
    if (owner == kNoRow && *known != Ownership::kOwnKernels) owner = row;
    // Autocast calls an operator again, with the types that it really runs in.
    if (owner != kNoRow &&
        (operators[row].name == operators[owner].name || *known == Ownership::kDescribesOwner)) {
      described_by[owner] = row;
    }
  }
  for (Row row = 0; row < operators.size(); ++row) {
    owners_[row] = owners_[row] == kNoRow ? row : described_by[owners_[row]];
  }
}

void HostContext::assign_phases() {
  phases_.reserve(trace_.operators.size());
  for (Row row = 0; row < trace_.operators.size(); ++row) {
    const Operator& op = trace_.operators[row];
    const Row parent = nesting_.parent(row);
    Phase phase = parent == kNoRow ? Phase::kForward : phases_[parent];
    if (op.role == OperatorRole::kBackwardNode) {
      phase = Phase::kBackward;
    } else if (phase == Phase::kBackward && op.sequence >= 0) {
      phase = Phase::kRecompute;  // backward operators record no gradients
    }
    phases_.push_back(phase);
  }
}

Context HostContext::context(Row inner, const Span& span) const {
  Context context{.inner = inner, .scope = scopes_.at(span.lane, span.start)};
  if (inner != kNoRow) {
    context.owner = owners_[inner];
    context.phase = phases_[inner];
  }
  const bool gradients = context.phase == Phase::kBackward || context.phase == Phase::kRecompute;
  if (!gradients && scopes_.in_optimiser(context.scope)) context.phase = Phase::kOptimiser;
  return context;
}

Context HostContext::of_call(const Span& call) const {
  return context(nesting_.around(call), call);
}

Context HostContext::of_operator(Row row) const {
  return context(row, trace_.operators[row]);
}

Operation HostContext::describe(Row row) const {
  const Operator& op = trace_.operators[row];
  return describe_operator(trace_.text(op.name), Inputs(*trace_.symbols, op.arguments));
}

}  // namespace laptime
