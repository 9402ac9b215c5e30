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
  std::vector<LaneRows> by_lane(lanes);  // in annotations_
  for (const Annotation& annotation : trace.annotations) {
    if (annotation.role == AnnotationRole::kStep ||
        annotation.role == AnnotationRole::kCollective ||
        (step_marker && is_named(trace.text(annotation.name), *step_marker))) {
      continue;
    }
    LaneRows& own = by_lane[index_of(annotation.lane)];
    if (own.end == 0) own.first = annotations_.size();
    annotations_.push_back(annotation);
    own.end = annotations_.size();
  }
  std::vector<bool> inherits(lanes);
  for (const Operator& op : trace.operators) {
    if (op.role == OperatorRole::kBackwardNode && main_lane && op.lane != *main_lane) {
      inherits[index_of(op.lane)] = true;
    }
  }
  LaneRows of_main;
  if (main_lane) of_main = by_lane[index_of(*main_lane)];
  const LaneRows main_changes = follow({}, of_main);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const bool has_none = by_lane[lane].end == 0;
    const bool is_helper = has_none && (inherits[lane] || trace.operators.empty());
    if (is_helper || main_lane == static_cast<LaneId>(lane)) {
      lanes_.push_back(main_changes);
    } else {
      lanes_.push_back(follow(inherits[lane] ? of_main : LaneRows{}, by_lane[lane]));
    }
  }
}

/// Adds the changes of a lane that is inside two lists of annotations, and returns their rows.
LaneRows Scopes::follow(const LaneRows& inherited, const LaneRows& own) {
  const std::size_t first_change = changes_.size();
  changes_.push_back({Nanos::min(), ScopeId{}});
  std::vector<Annotation> open;  // they need not nest
  const auto close_until = [&](Nanos time) {
    while (!open.empty()) {
      const auto first = std::ranges::min_element(open, {}, &Annotation::end);
      const Nanos end = first->end;
      if (end > time) return;
      open.erase(first);
      changes_.push_back({end, intern(open)});
    }
  };
  for (std::size_t i = inherited.first, j = own.first; i < inherited.end || j < own.end;) {
    const bool is_own =
        i == inherited.end || (j < own.end && annotations_[j].start < annotations_[i].start);
    const Annotation annotation = annotations_[is_own ? j++ : i++];
    close_until(annotation.start);
    if (open.size() == kMaxScopeDepth) continue;
    open.push_back(annotation);
    changes_.push_back({annotation.start, intern(open)});
  }
  close_until(Nanos::max());
  return {first_change, changes_.size()};
}

ScopeId Scopes::child(ScopeId parent, std::string_view name, bool is_optimiser) {
  const auto [found, is_new] =
      children_.try_emplace({parent, name}, static_cast<ScopeId>(nodes_.size()));
  if (is_new) nodes_.push_back({parent, name, in_optimiser(parent) || is_optimiser});
  return found->second;
}

ScopeId Scopes::intern(const std::vector<Annotation>& open) {
  ScopeId scope{};
  for (const Annotation& annotation : open) {
    scope =
        child(scope, trace_.text(annotation.name), annotation.role == AnnotationRole::kOptimiser);
  }
  return scope;
}

ScopeId Scopes::extend(ScopeId outer, InstructionId instruction) {
  for (const std::string& name : trace_.instruction(instruction).scope) {
    outer = child(outer, name, false);
  }
  return outer;
}

std::size_t Scopes::change_before(LaneId lane, Nanos time) const {
  return search_.first_after(changes_, lane, lanes_[index_of(lane)], &Change::time, time) - 1;
}

ScopeId Scopes::at(LaneId lane, Nanos time) const {
  return changes_[change_before(lane, time)].scope;
}

void Scopes::split(LaneId lane, Interval interval,
                   const std::function<void(Interval, ScopeId)>& visit) const {
  const std::size_t last = lanes_[index_of(lane)].end - 1;
  for (std::size_t change = change_before(lane, interval.start); !interval.empty(); ++change) {
    Nanos end = interval.end;
    if (change != last) end = std::min(end, changes_[change + 1].time);
    if (end > interval.start) visit({interval.start, end}, changes_[change].scope);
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
