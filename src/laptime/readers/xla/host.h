// The host's threads: steps, annotations, Python frames, launches, compilation and memory.
#pragma once

#include <set>

#include "laptime/base/windows.h"
#include "laptime/model/trace/trace.h"
#include "laptime/readers/xla/event.h"
#include "laptime/readers/xla/vocabulary.h"

namespace laptime::xla {

class HostEvents {
 public:
  explicit HostEvents(Trace& trace) : trace_(trace) {}

  void add(LaneId thread, const Event& event);

  /// Gives the times at which the compiler's back end ran, in order of start.
  std::vector<Interval> finish();

  /// Without the Python tracer, blocking leaves no event. Its sign is a thread that is silent until
  /// just after the devices run dry. This comes last, when all work has its times.
  void infer_waits();

 private:
  struct Name {
    HostKind kind;
    StringId text;
    CallKind call;
  };
  /// What it is depends on what encloses it.
  struct Unsettled : Span {
    HostKind kind;
  };

  const Name& name_of(std::string_view text);
  void add_launch(Span span, const Name& name, const Event& event);
  void add_allocation(LaneId thread, const Event& event);
  void note_devices(const Event& event);
  void settle(std::span<const Unsettled> nest, std::vector<Interval>& compiling);
  void note_silences(const Span& call);
  void number_rank();

  Trace& trace_;
  StringId launch_name_ = trace_.symbols->strings.intern("cuLaunchKernel");
  StringPool seen_;
  std::vector<Name> names_{{HostKind::kInternal, {}, CallKind::kOther}};
  std::vector<Unsettled> unsettled_;
  std::vector<Span> silences_;  // between the calls that Python makes into JAX
  std::map<LaneId, Windows> captures_;
  std::set<LaneId> python_threads_;
  std::int64_t all_devices_ = 0;
  std::int64_t own_devices_ = 0;
  std::int64_t partitions_ = 1;
  std::set<std::pair<std::int64_t, std::int64_t>> seats_;  // replica and partition
};

}  // namespace laptime::xla
