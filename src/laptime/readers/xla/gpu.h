// Adds the kernels, copies and memsets on a GPU's streams to a Trace, each with its HLO
// instruction.
#pragma once

#include "laptime/readers/xla/programs.h"

namespace laptime::xla {

class GpuWork {
 public:
  GpuWork(Trace& trace, Programs& programs) : trace_(trace), programs_(programs) {}

  /// Each stream's events must come in order.
  void add(DeviceId device, LaneId stream, const Event& event);

  /// Gives the kernels of graphs their instructions, and marks the work that was launched while
  /// `compiling` as autotuning.
  void finish(std::span<const Interval> compiling, Warnings& warnings);

 private:
  /// One call of an op, which may launch several kernels.
  struct OpCall {
    InstructionId instruction{};
    std::optional<std::int64_t> range;  // the id that CUDA gives to the call
    StringId first_kernel{};
  };

  /// A row of `Trace::work` that is part of a graph.
  struct GraphMember {
    Correlation correlation;
    Nanos start;
    DeviceId device;
    std::uint32_t graph;
    Row row;
  };

  bool continues_call(const Work& work, const Event& event);
  void place_graphs(Warnings& warnings);
  void mark_autotuning(std::span<const Interval> compiling);

  Trace& trace_;
  Programs& programs_;
  std::vector<OpCall> last_calls_;  // by lane
  PagedTable<GraphMember> graph_members_{trace_.pager()};
  std::unordered_map<std::uint32_t, ProgramId> graphs_;
};

}  // namespace laptime::xla
