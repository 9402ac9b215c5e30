// Adds the events of the host's threads to a Trace: steps, annotations, Python frames, launches,
// compilation and allocations.
#pragma once

#include <set>

#include "laptime/base/interval_set.h"
#include "laptime/model/trace/trace.h"
#include "laptime/readers/xla/event.h"
#include "laptime/readers/xla/rank.h"
#include "laptime/readers/xla/vocabulary.h"

namespace laptime::xla {

class HostEvents {
 public:
  explicit HostEvents(Trace& trace) : trace_(trace) {}

  void add(LaneId thread, const Event& event);

  /// Classifies the events that depend on their surroundings. Returns the intervals in which the
  /// compiler's backend ran, in order of start.
  std::vector<Interval> finish();

  /// Adds the waits for a device that have no event, as is so without the Python tracer. The sign
  /// of one is a thread that has no events until just after the devices finish their work. Call
  /// this last, when all work has its times.
  void infer_waits();

 private:
  struct Name {
    HostKind kind;
    StringId text;
    CallKind call;
  };
  /// An event whose meaning depends on the events that enclose it.
  struct PendingEvent : Span {
    HostKind kind;
  };

  const Name& name_of(const Event& event);
  void add_launch(Span span, const Name& name, const Event& event);
  void add_allocation(LaneId thread, const Event& event);
  void add_step(LaneId thread, const Event& event);

  void classify_nest(PagedTable<PendingEvent>::Iterator first,
                     PagedTable<PendingEvent>::Iterator end, std::vector<Interval>& compiling);
  void note_gaps(const Span& call);
  void unmark_captured_launches();

  Trace& trace_;
  StringId launch_name_ = trace_.symbols->strings.intern("cuLaunchKernel");
  StringPool seen_;
  std::vector<Name> names_{{HostKind::kInternal, {}, CallKind::kOther}};  // by the id in seen_
  PagedTable<PendingEvent> pending_{trace_.pager()};
  PagedTable<Span> gaps_{trace_.pager()};   // between the calls that Python makes into JAX
  std::map<LaneId, IntervalSet> captures_;  // when each thread recorded launches into a graph
  std::set<LaneId> python_threads_;
  RankFinder rank_;
};

}  // namespace laptime::xla
