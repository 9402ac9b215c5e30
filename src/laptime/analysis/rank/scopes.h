// Tracks the scope of each host thread over time: the path of annotations that it was inside.
#pragma once

#include <functional>

#include "laptime/analysis/rank/nesting.h"
#include "laptime/model/profile/ledger.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

enum class ScopeId : std::uint32_t {};  ///< 0 is the empty path.

class Scopes {
 public:
  /// Gradients are computed on threads of their own while the main thread waits, so those threads
  /// are inside its annotations too. Without operators to tell them by, so is any thread that has
  /// no annotations of its own. Annotations that mark steps are no part of any path.
  Scopes(const Trace& trace, std::optional<LaneId> main_lane,
         const std::optional<std::string>& step_marker);

  [[nodiscard]] ScopeId at(LaneId lane, Nanos time) const;
  /// Cuts `interval` wherever the lane's scope changes.
  void split(LaneId lane, Interval interval,
             const std::function<void(Interval, ScopeId)>& visit) const;

  /// Returns the path that continues `outer` with the scope of an instruction.
  ScopeId extend(ScopeId outer, InstructionId instruction);

  [[nodiscard]] Scope path(ScopeId scope) const;
  [[nodiscard]] bool in_optimiser(ScopeId scope) const;
  /// Returns the path without the annotation of the optimizer's step.
  [[nodiscard]] Scope path_without_optimiser(ScopeId scope) const;
  /// Returns the annotations that paths are made of.
  [[nodiscard]] const PagedTable<Annotation>& annotations() const { return annotations_; }

 private:
  struct Node {
    ScopeId parent{};
    std::string_view name;
    bool in_optimiser = false;
  };
  struct Change {
    Nanos time;
    ScopeId scope;
  };

  LaneRows follow(const LaneRows& inherited, const LaneRows& own);
  ScopeId child(ScopeId parent, std::string_view name, bool is_optimiser);
  ScopeId intern(const std::vector<Annotation>& open);
  [[nodiscard]] std::size_t change_before(LaneId lane, Nanos time) const;

  const Trace& trace_;
  PagedTable<Annotation> annotations_{trace_.pager()};
  std::vector<Node> nodes_{Node{}};
  std::map<std::pair<ScopeId, std::string_view>, ScopeId> children_;
  PagedTable<Change> changes_{trace_.pager()};
  std::vector<LaneRows> lanes_;  // in changes_
  LaneSearch search_;
};

}  // namespace laptime
