#include "laptime/readers/xla/gpu.h"

#include <unordered_set>

#include "laptime/base/sorted.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/base/windows.h"
#include "laptime/model/trace/kernel_table.h"
#include "laptime/readers/common/names.h"
#include "laptime/readers/xla/alignment.h"

namespace laptime::xla {
namespace {

/// The 4 of "kind:x size:4 dest:0"; negative if unknown. ROCm writes 0 for that.
std::int64_t size_in(std::string_view details) {
  for (std::string_view word : split(details, ' ')) {
    if (!consume(word, "size:") && !consume(word, "num_bytes:")) continue;
    const std::int64_t size = parse_number<std::int64_t>(word).value_or(0);
    return size > 0 ? size : -1;
  }
  return -1;
}

/// Aligns each distinct launch once.
class GraphPlacer {
 public:
  explicit GraphPlacer(Trace& trace) : trace_(trace), categories_(trace.symbols->strings.size()) {}

  /// `launch` is in order. Gives the number of its library kernels that found no op.
  std::size_t place(Program& program, std::uint32_t graph, std::span<Work* const> launch) {
    std::vector<std::uint32_t> key{graph};
    for (const Work* work : launch) key.push_back(static_cast<std::uint32_t>(work->name));
    const auto [known, is_new] = placed_.try_emplace(std::move(key));
    Placed& placed = known->second;
    if (is_new) placed = align_launch(program, launch);
    if (placed.next) expected_[&program] = *placed.next;
    for (std::size_t i = 0; i < launch.size(); ++i) {
      launch[i]->instruction = placed.works[i].instruction;
      launch[i]->collective = placed.works[i].collective;
      launch[i]->continues = placed.works[i].continues;
    }
    return placed.unexplained;
  }

 private:
  struct Placed {
    std::vector<Work> works;
    std::optional<std::uint32_t> next;  // the slot after the last
    std::size_t unexplained = 0;
  };

  Category category_of(const Work& work) {
    if (work.kind == WorkKind::kCopy) return Category::kCopy;
    std::optional<Category>& known = categories_[index_of(work.name)];
    if (!known) known = table_.classify(trace_.text(work.name));
    return *known;
  }

  Placed align_launch(Program& program, std::span<Work* const> launch) {
    std::vector<GraphKernel> kernels;
    kernels.reserve(launch.size());
    for (const Work* work : launch) {
      kernels.push_back({trace_.text(work->name), work->kind, category_of(*work)});
    }
    Placed placed;
    bool counted = false;
    for (const auto& [slot, continues] : align(program, kernels, expected_[&program])) {
      const GraphKernel& kernel = kernels[placed.works.size()];
      Work& work = placed.works.emplace_back();
      if (!slot && is_matrix(kernel.category)) ++placed.unexplained;
      if (!slot) continue;
      const Slot& op = program.schedule()[*slot];
      const Meaning meaning = program.meaning(op.op->name).value_or(Meaning{});
      work.instruction = meaning.instruction;
      work.collective = meaning.collective;
      placed.next = static_cast<std::uint32_t>((*slot + 1) % program.schedule().size());
      // The first kernel that computes stands for the call.
      counted = counted && (continues || kernel.kind == WorkKind::kMemset);
      work.continues =
          op.category != Category::kOther && (counted || kernel.kind == WorkKind::kMemset);
      counted = counted || (kernel.kind == WorkKind::kKernel && kernel.category != Category::kCopy);
    }
    return placed;
  }

  Trace& trace_;
  KernelTable table_;
  std::vector<std::optional<Category>> categories_;  // by name
  std::map<std::vector<std::uint32_t>, Placed> placed_;
  std::map<const Program*, std::uint32_t> expected_;
};

}  // namespace

/// Only CUDA marks each run of an op. Elsewhere, a run ends where its first kernel comes again.
bool GpuWork::continues_run(const Work& work, const Event& event) {
  // A call is counted on one line, and these may go on several.
  if (trace_.instruction(work.instruction).operation.category == Category::kOther) return false;
  if (index_of(work.lane) >= runs_.size()) runs_.resize(index_of(work.lane) + 1);
  Run& run = runs_[index_of(work.lane)];
  const Run own{work.instruction, event.number(Stat::kScopeRange), work.name};
  const bool convolves =
      trace_.instruction(work.instruction).operation.category == Category::kConvolution;
  const bool same = own.instruction == run.instruction && own.range == run.range &&
                    (own.range || convolves || own.first_kernel != run.first_kernel);
  if (!same) run = own;
  return same;
}

void GpuWork::add(DeviceId device, LaneId stream, const Event& event) {
  Work work{{event.times, {}, stream}};
  work.device = device;
  work.correlation = static_cast<Correlation>(
      std::max<std::int64_t>(event.number(Stat::kCorrelation).value_or(-1), -1));
  std::string name;
  if (event.has(Stat::kMemsetDetails) || event.name.starts_with("Memset")) {
    work.kind = WorkKind::kMemset;
    work.bytes = size_in(event.text(Stat::kMemsetDetails));
    name = "Memset";
  } else if (event.has(Stat::kCopyDetails) || event.name.starts_with("Memcpy")) {
    work.kind = WorkKind::kCopy;
    work.bytes = size_in(event.text(Stat::kCopyDetails));
    work.direction = copy_direction(event.name);
    work.pageable = contains(event.text(Stat::kCopyDetails), "pageable");
    name = copy_name(work.direction, work.pageable);
  }
  work.name = trace_.symbols->strings.intern(name.empty() ? event.name : name);
  if (event.has(Stat::kHloOp)) {
    const Programs::Found& found = programs_.find(event, event.text(Stat::kHloOp), false);
    if (found.graph_of != nullptr) {
      members_.push_back({static_cast<std::uint32_t>(trace_.work.size()), found.id});
      graphs_.try_emplace(found.id, found.graph_of);
    } else if (!found.control_flow) {
      work.instruction = found.instruction;
      work.collective = found.collective;
      const bool copies =
          work.kind == WorkKind::kCopy || event.name.starts_with("__amd_rocclr_copy");
      work.continues = !copies && continues_run(work, event);
    }
  }
  trace_.work.push_back(work);
}

void GpuWork::place_graphs(Warnings& warnings) {
  const auto launch_of = [&](Member member) {
    const Work& work = trace_.work[member.row];
    return std::tuple(work.device, work.correlation, member.graph);
  };
  const auto order = [&](Member m) {
    return std::tuple(launch_of(m), trace_.work[m.row].start, m.row);
  };
  put_in_order(members_, order);
  GraphPlacer placer(trace_);
  std::size_t unexplained = 0;
  std::vector<Work*> launch;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    constexpr std::size_t kLongestLaunch = 1 << 16;
    launch.push_back(&trace_.work[members_[i].row]);
    if (i + 1 < members_.size() && launch_of(members_[i + 1]) == launch_of(members_[i]) &&
        launch.size() < kLongestLaunch) {
      continue;
    }
    unexplained += placer.place(*graphs_[members_[i].graph], members_[i].graph, launch);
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
  Windows windows;
  for (const Interval times : compiling) windows.add(times);
  // The device may still be running earlier programs, but those were launched before.
  std::unordered_set<Correlation> launched_inside;
  for (const Call& call : trace_.calls) {
    if (windows.overlap({call.start, call.start + 1ns}) > 0ns) {
      launched_inside.insert(call.correlation);
    }
  }
  launched_inside.erase(Correlation::kNone);
  std::vector<Instruction>& instructions = trace_.symbols->instructions;
  const auto id = static_cast<InstructionId>(instructions.size());
  for (Work& work : trace_.work) {
    if (!launched_inside.contains(work.correlation) || windows.overlap(work) == 0ns) continue;
    if (trace_.instruction(work.instruction).operation.category == Category::kComm) continue;
    work.instruction = id;
    work.continues = false;
  }
  instructions.push_back({{{Category::kOther, kAutotuning}}});
}

void GpuWork::finish(std::span<const Interval> compiling, Warnings& warnings) {
  place_graphs(warnings);
  mark_autotuning(compiling);
}

}  // namespace laptime::xla
