#include "laptime/analysis/rank/background.h"

#include <map>

namespace laptime {
namespace {

// A thread that launches this many times the loop's kernels runs the program itself.
constexpr std::size_t kMaxBackgroundFactor = 4;

struct StreamUse {
  DeviceId device{};
  std::size_t own = 0;      // kernels from threads with operators, and all collectives
  std::size_t foreign = 0;  // kernels from other threads
};

}  // namespace

PagedTable<bool> find_background_work(const Trace& trace, const PagedTable<Category>& categories,
                                      const Links& links, std::optional<LaneId> main_lane) {
  PagedTable<bool> background(trace.pager(), trace.work.size());
  std::vector<bool> has_operators(trace.symbols->lanes.size());
  for (const Operator& op : trace.operators) has_operators[index_of(op.lane)] = true;
  if (!main_lane || !has_operators[index_of(*main_lane)]) return background;

  std::vector<StreamUse> streams(trace.symbols->lanes.size());
  for (Row row = 0; row < trace.work.size(); ++row) {
    const Work& work = trace.work[row];
    if (work.kind != WorkKind::kKernel || links.launch[row] == kNoRow) continue;
    StreamUse& stream = streams[index_of(work.lane)];
    stream.device = work.device;
    const bool is_own = has_operators[index_of(trace.calls[links.launch[row]].lane)] ||
                        work.instruction != InstructionId{} || categories[row] == Category::kComm;
    ++(is_own ? stream.own : stream.foreign);
  }
  std::map<DeviceId, std::size_t> own_kernels;
  for (const StreamUse& stream : streams) own_kernels[stream.device] += stream.own;
  for (Row row = 0; row < trace.work.size(); ++row) {
    const StreamUse& stream = streams[index_of(trace.work[row].lane)];
    background.edit(row) = stream.own == 0 && stream.foreign > 0 &&
                           stream.foreign < kMaxBackgroundFactor * own_kernels[stream.device];
  }
  return background;
}

}  // namespace laptime
