#include "laptime/analysis/rank/scopes.h"

#include "laptime/base/text.h"

namespace laptime {
namespace {

// Real programs nest far less. The limit keeps a damaged trace from taking quadratic time.
constexpr std::size_t kMaxScopeDepth = 64;

}  // namespace

Scopes::Scopes(const Trace& trace, std::optional<LaneId> main_lane,
               const std::optional<std::string>& step_marker)
    : trace_(trace) {
  const std::size_t lanes = trace.symbols->lanes.size();
  std::vector<std::vector<const Annotation*>> by_lane(lanes);
  for (const Annotation& annotation : trace.annotations) {
    if (annotation.role == AnnotationRole::kStep ||
        annotation.role == AnnotationRole::kCollective ||
        (step_marker && is_named(trace.text(annotation.name), *step_marker))) {
      continue;
    }
    annotations_.push_back(&annotation);
    by_lane[index_of(annotation.lane)].push_back(&annotation);
  }
  std::vector<bool> inherits(lanes);
  for (const Operator& op : trace.operators) {
    if (op.role == OperatorRole::kBackwardNode && main_lane && op.lane != *main_lane) {
      inherits[index_of(op.lane)] = true;
    }
  }
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    std::vector<const Annotation*> seen;
    const bool is_helper = trace.operators.empty() && by_lane[lane].empty();
    if (main_lane && (inherits[lane] || is_helper)) seen = by_lane[index_of(*main_lane)];
    const auto own = seen.insert(seen.end(), by_lane[lane].begin(), by_lane[lane].end());
    std::inplace_merge(seen.begin(), own, seen.end(), [](const Annotation* a, const Annotation* b) {
      return a->start < b->start;
    });
    changes_.push_back(follow(seen));
  }
}

std::vector<Scopes::Change> Scopes::follow(const std::vector<const Annotation*>& by_start) {
  std::vector<Change> changes{{Nanos::min(), ScopeId{}}};
  std::vector<const Annotation*> open;  // they need not nest
  const auto close_until = [&](Nanos time) {
    while (!open.empty()) {
      const auto first = std::ranges::min_element(open, {}, &Annotation::end);
      const Nanos end = (*first)->end;
      if (end > time) return;
      open.erase(first);
      changes.push_back({end, intern(open)});
    }
  };
  for (const Annotation* annotation : by_start) {
    close_until(annotation->start);
    if (open.size() == kMaxScopeDepth) continue;
    open.push_back(annotation);
    changes.push_back({annotation->start, intern(open)});
  }
  close_until(Nanos::max());
  return changes;
}

ScopeId Scopes::child(ScopeId parent, std::string_view name, bool is_optimiser) {
  const auto [found, is_new] =
      children_.try_emplace({parent, name}, static_cast<ScopeId>(nodes_.size()));
  if (is_new) nodes_.push_back({parent, name, in_optimiser(parent) || is_optimiser});
  return found->second;
}

ScopeId Scopes::intern(const std::vector<const Annotation*>& open) {
  ScopeId scope{};
  for (const Annotation* annotation : open) {
    scope =
        child(scope, trace_.text(annotation->name), annotation->role == AnnotationRole::kOptimiser);
  }
  return scope;
}

ScopeId Scopes::extend(ScopeId outer, InstructionId instruction) {
  for (const std::string& name : trace_.instruction(instruction).scope) {
    outer = child(outer, name, false);
  }
  return outer;
}

std::vector<Scopes::Change>::const_iterator Scopes::change_before(LaneId lane, Nanos time) const {
  return std::ranges::upper_bound(changes_[index_of(lane)], time, {}, &Change::time) - 1;
}

ScopeId Scopes::at(LaneId lane, Nanos time) const {
  return change_before(lane, time)->scope;
}

void Scopes::split(LaneId lane, Interval interval,
                   const std::function<void(Interval, ScopeId)>& visit) const {
  const auto last = changes_[index_of(lane)].end() - 1;
  for (auto change = change_before(lane, interval.start); !interval.empty(); ++change) {
    Nanos end = interval.end;
    if (change != last) end = std::min(end, std::next(change)->time);
    if (end > interval.start) visit({interval.start, end}, change->scope);
    interval.start = end;
  }
}

Scope Scopes::path(ScopeId scope) const {
  Scope names;
  for (; scope != ScopeId{}; scope = nodes_[index_of(scope)].parent) {
    names.emplace(names.begin(), nodes_[index_of(scope)].name);
  }
  return names;
}

Scope Scopes::path_without_optimiser(ScopeId scope) const {
  Scope names;
  for (; scope != ScopeId{}; scope = nodes_[index_of(scope)].parent) {
    const Node& node = nodes_[index_of(scope)];
    if (node.in_optimiser == in_optimiser(node.parent)) names.emplace(names.begin(), node.name);
  }
  return names;
}

bool Scopes::in_optimiser(ScopeId scope) const {
  return nodes_[index_of(scope)].in_optimiser;
}

}  // namespace laptime
