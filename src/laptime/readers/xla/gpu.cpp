#include "laptime/readers/xla/gpu.h"

#include "laptime/base/check.h"
#include "laptime/base/interval_set.h"
#include "laptime/base/sorted.h"
#include "laptime/base/table_index.h"
#include "laptime/base/table_sort.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/kernel_table.h"
#include "laptime/readers/common/names.h"
#include "laptime/readers/xla/alignment.h"

namespace laptime::xla {
namespace {

/// Returns the 4 of "kind:x size:4 dest:0", or -1 if the size is unknown. ROCm writes 0 for that.
std::int64_t size_in(std::string_view details) {
  for (std::string_view word : split(details, ' ')) {
    if (!consume(word, "size:") && !consume(word, "num_bytes:")) continue;
    const std::int64_t size = parse_number<std::int64_t>(word).value_or(0);
    return size > 0 ? size : -1;
  }
  return -1;
}

/// Gives the kernels of graph launches their instructions. A graph is replayed many times, so each
/// distinct launch is aligned only once.
class GraphPlacer {
 public:
  GraphPlacer(Trace& trace, Programs& programs)
      : trace_(trace), programs_(programs), categories_(trace.symbols->strings.size()) {}

  /// `launch` must be in order of start. Returns the number of its matrix kernels that found no op.
  std::size_t place(ProgramId program, std::uint32_t graph, std::span<const Row> launch) {
    std::vector<std::uint32_t> key{graph};
    for (const Row row : launch) key.push_back(static_cast<std::uint32_t>(trace_.work[row].name));
    const auto [known, is_new] = placed_.try_emplace(std::move(key));
    Placed& placed = known->second;
    if (is_new) placed = align_launch(programs_[program], expected_[program], launch);
    if (placed.next) expected_[program] = *placed.next;
    CHECK(placed.works.size() == launch.size());
    for (std::size_t i = 0; i < launch.size(); ++i) {
      Work& work = trace_.work.edit(launch[i]);
      work.instruction = placed.works[i].instruction;
      work.collective = placed.works[i].collective;
      work.continues = placed.works[i].continues;
    }
    return placed.unexplained;
  }

 private:
  struct Placed {
    std::vector<Work> works;
    std::optional<std::uint32_t> next;  // the slot after the last that got a kernel
    std::size_t unexplained = 0;
  };

  Category category_of(const Work& work) {
    if (work.kind == WorkKind::kCopy) return Category::kCopy;
    std::optional<Category>& known = categories_[index_of(work.name)];
    if (!known) known = table_.classify(trace_.text(work.name));
    return *known;
  }

  Placed align_launch(Program& program, std::uint32_t expected, std::span<const Row> launch) {
    std::vector<GraphKernel> kernels;
    kernels.reserve(launch.size());
    for (const Row row : launch) {
      const Work work = trace_.work[row];
      kernels.push_back({trace_.text(work.name), work.kind, category_of(work)});
    }
    Placed placed;
    bool counted = false;  // whether a kernel stands for the current call already
    for (const Placement& placement : align(program, kernels, expected)) {
      const GraphKernel& kernel = kernels[placed.works.size()];
      Work& work = placed.works.emplace_back();
      if (!placement.slot) {
        if (is_matrix(kernel.category)) ++placed.unexplained;
        continue;
      }
      const std::uint32_t position = *placement.slot;
      const Slot& slot = program.schedule()[position];
      const OpMeaning meaning = program.meaning(slot.op->name).value_or(OpMeaning{});
      work.instruction = meaning.instruction;
      work.collective = meaning.collective;
      placed.next = static_cast<std::uint32_t>((position + 1) % program.schedule().size());
      // The first kernel that computes stands for the call, and all its other work continues it.
      const bool is_memset = kernel.kind == WorkKind::kMemset;
      if (!placement.continues && !is_memset) counted = false;
      work.continues = slot.category != Category::kOther && (counted || is_memset);
      if (kernel.kind == WorkKind::kKernel && kernel.category != Category::kCopy) counted = true;
    }
    return placed;
  }

  Trace& trace_;
  Programs& programs_;
  KernelTable table_;
  std::vector<std::optional<Category>> categories_;      // by name
  std::map<std::vector<std::uint32_t>, Placed> placed_;  // by the graph, then its kernels' names
  std::map<ProgramId, std::uint32_t> expected_;  // the slot at which its next graph should begin
};

}  // namespace

/// Returns whether `work` belongs to the same call of an op as the work before it on its stream.
/// Only CUDA gives each call an id. Elsewhere, a call ends where its first kernel comes again.
bool GpuWork::continues_call(const Work& work, const Event& event) {
  const Category category = trace_.instruction(work.instruction).operation.category;
  // A call is counted on one line of the ledger, but the kernels of such an op may go on several.
  if (category == Category::kOther) return false;
  if (index_of(work.lane) >= last_calls_.size()) last_calls_.resize(index_of(work.lane) + 1);
  OpCall& last = last_calls_[index_of(work.lane)];
  const OpCall own{work.instruction, event.number(Stat::kScopeRange), work.name};
  const bool same =
      own.instruction == last.instruction && own.range == last.range &&
      (own.range || category == Category::kConvolution || own.first_kernel != last.first_kernel);
  if (!same) last = own;
  return same;
}

void GpuWork::add(DeviceId device, LaneId stream, const Event& event) {
  Work work{{event.times, {}, stream}};
  work.device = device;
  work.correlation = event.correlation();
  std::string name;
  if (event.is_memset()) {
    work.kind = WorkKind::kMemset;
    work.bytes = size_in(event.text(Stat::kMemsetDetails));
    name = "Memset";
  } else if (event.is_copy()) {
    work.kind = WorkKind::kCopy;
    work.bytes = size_in(event.text(Stat::kCopyDetails));
    work.direction = copy_direction(event.name);
    work.pageable = contains(event.text(Stat::kCopyDetails), "pageable");
    name = copy_name(work.direction, work.pageable);
  }
  StringPool& strings = trace_.symbols->strings;
  work.name = name.empty() ? event.intern_name(strings, &NameIds::of_work) : strings.intern(name);
  if (event.has(Stat::kHloOp)) {
    const Programs::FoundOp& found = programs_.find(event, event.text(Stat::kHloOp), false);
    if (found.graph_of) {
      graph_members_.push_back(
          {work.correlation, work.start, device, found.id, static_cast<Row>(trace_.work.size())});
      graphs_.try_emplace(found.id, *found.graph_of);
    } else if (!found.control_flow) {
      work.instruction = found.instruction;
      work.collective = found.collective;
      const bool copies =
          work.kind == WorkKind::kCopy || event.name.starts_with("__amd_rocclr_copy");
      work.continues = !copies && continues_call(work, event);
    }
  }
  trace_.work.push_back(work);
}

void GpuWork::place_graphs(Warnings& warnings) {
  // The search keeps a layer of states for each kernel, so a longer launch is aligned in pieces.
  constexpr std::size_t kMaxLaunchKernels = 1 << 16;
  const auto launch_of = [](const GraphMember& member) {
    return std::tuple(member.device, member.correlation, member.graph);
  };
  stable_sort_by(graph_members_, [&](const GraphMember& member) {
    return std::pair(launch_of(member), member.start);
  });
  GraphPlacer placer(trace_, programs_);
  std::size_t unexplained = 0;
  std::vector<Row> launch;
  for (std::size_t i = 0; i < graph_members_.size(); ++i) {
    launch.push_back(graph_members_[i].row);
    if (i + 1 < graph_members_.size() &&
        launch_of(graph_members_[i + 1]) == launch_of(graph_members_[i]) &&
        launch.size() < kMaxLaunchKernels) {
      continue;
    }
    unexplained += placer.place(graphs_[graph_members_[i].graph], graph_members_[i].graph, launch);
    launch.clear();
  }
  if (unexplained == 0) return;
  warnings.push_back(
      {"unaligned-kernels",
       "found no place in their program for " + count_of(unexplained, "matrix kernel") +
           " of graphs, which have no shapes; XLA_FLAGS=--xla_gpu_enable_command_buffer= "
           "records without graphs"});
}

void GpuWork::mark_autotuning(std::span<const Interval> compiling) {
  if (compiling.empty()) return;
  IntervalSet windows(trace_.pager());
  for (const Interval times : compiling) windows.add(times);
  // The device may still be running earlier programs, but those were launched before.
  TableIndex<Correlation> launched_inside(trace_.pager());
  for (const Call& call : trace_.calls) {
    if (call.correlation != Correlation::kNone &&
        windows.overlap({call.start, call.start + 1ns}) > 0ns) {
      launched_inside.add(call.correlation);
    }
  }
  std::vector<Instruction>& instructions = trace_.symbols->instructions;
  const auto id = static_cast<InstructionId>(instructions.size());
  for (Row row = 0; row < trace_.work.size(); ++row) {
    const Work work = trace_.work[row];
    if (windows.overlap(work) == 0ns || !launched_inside.contains(work.correlation)) continue;
    if (trace_.instruction(work.instruction).operation.category == Category::kComm) continue;
    trace_.work.edit(row).instruction = id;
    trace_.work.edit(row).continues = false;
  }
  instructions.push_back({{{Category::kOther, kAutotuning}}});
}

void GpuWork::finish(std::span<const Interval> compiling, Warnings& warnings) {
  place_graphs(warnings);
  mark_autotuning(compiling);
}

}  // namespace laptime::xla
