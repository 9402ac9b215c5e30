// Tracks the scope of each host thread over time: the path of annotations that it was inside.
#pragma once

#include <functional>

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
  [[nodiscard]] const std::vector<const Annotation*>& annotations() const { return annotations_; }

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

  std::vector<Change> follow(const std::vector<const Annotation*>& by_start);
  ScopeId child(ScopeId parent, std::string_view name, bool is_optimiser);
  ScopeId intern(const std::vector<const Annotation*>& open);
  [[nodiscard]] std::vector<Change>::const_iterator change_before(LaneId lane, Nanos time) const;

  const Trace& trace_;
  std::vector<const Annotation*> annotations_;
  std::vector<Node> nodes_{Node{}};
  std::map<std::pair<ScopeId, std::string_view>, ScopeId> children_;
  std::vector<std::vector<Change>> changes_;  // by lane
};

}  // namespace laptime
