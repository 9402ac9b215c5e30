// Adds the ops of a TPU or a CPU to a Trace, and ties them to their launches.
//
// These devices are handed whole programs and not single kernels. Each execution of a program gets
// one correlation id, which its launch and all its ops share, as the kernels of a graph do on a
// GPU.
#pragma once

#include "laptime/base/table_index.h"
#include "laptime/readers/xla/programs.h"

namespace laptime::xla {

/// A type and an id. They tie an event on one thread (the producer) to an event that it caused
/// elsewhere (the consumer).
struct Flow {
  std::int64_t type = 0;
  std::int64_t id = 0;

  auto operator<=>(const Flow&) const = default;
};

class Executions {
 public:
  Executions(Trace& trace, Programs& programs) : trace_(trace), programs_(programs) {}

  void add_tpu_execution(DeviceId device, const Event& event);
  void add_tpu_op(DeviceId device, LaneId lane, const Event& event);
  void add_cpu_op(DeviceId device, const Event& event);
  /// Takes note of launches, the hand-overs between threads that lead to them, and the ends of CPU
  /// ops.
  void add_host_event(LaneId lane, const Event& event);

  /// If there is an accelerator, the CPU's ops are the host's own small programs, and are dropped.
  void finish(bool has_accelerator);

 private:
  struct Execution : Interval {
    Correlation correlation;
  };
  struct Handover : Span {
    Flow flow;
  };

  struct CpuStart {
    Flow flow;
    Row work;
  };

  Correlation correlation_of(const Event& event, std::optional<Flow> flow);
  Work work_of(DeviceId device, const Event& event, std::string_view name,
               const OpMeaning& meaning);
  void finish_tpu();
  void finish_cpu();
  void assign_cpu_lanes();
  void add_launches();
  void move_to_dispatches();
  [[nodiscard]] Span original_launch(Span launch) const;

  Trace& trace_;
  Programs& programs_;
  std::map<Flow, Correlation> correlations_;
  std::map<DeviceId, std::vector<Execution>> tpu_executions_;
  std::vector<Call> launches_;
  TableIndex<Flow, Span> producers_{trace_.pager()};
  PagedTable<Handover> consumers_{trace_.pager()};
  PagedTable<CpuStart> cpu_starts_{trace_.pager()};
  TableIndex<Flow, Nanos> cpu_ends_{trace_.pager()};
  std::string function_;                                 // the one that the host last called
  std::map<std::string, std::vector<Span>> dispatches_;  // by function, since they have no run_id
  std::map<Correlation, std::string> functions_;         // of the CPU's executions
  bool on_tpu_ = false;
  bool on_cpu_ = false;
};

}  // namespace laptime::xla
