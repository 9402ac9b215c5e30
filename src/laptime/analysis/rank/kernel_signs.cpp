#include "laptime/analysis/rank/kernel_signs.h"

#include <utility>

namespace laptime {
namespace {

// Processes that share a GPU take turns of a millisecond or more.
constexpr Nanos kMinTimeSlice = 750us;

}  // namespace

/// Each call is held against the quickest of its twins: those with its name, its grid, and its
/// place among such calls in a like step.
std::map<Row, Nanos> find_preempted(const TracedRank& rank) {
  const PagedTable<Work>& work = rank.trace.work;
  std::vector<bool> is_ever_long(rank.trace.symbols->strings.size());
  for (const Work& one : work) {
    if (one.length() > kMinTimeSlice) is_ever_long[index_of(one.name)] = true;
  }
  struct Twins {
    std::size_t step = 0;  // of the last call
    std::size_t next = 0;  // the place of the next call in that step
    std::vector<Nanos> quickest;
  };
  std::map<std::tuple<StringId, GridSize, DeviceId, std::uint32_t>, Twins> by_kernel;
  struct LongCall {
    Row row;
    const Twins* twins;
    std::size_t place;
  };
  PagedTable<LongCall> long_calls(rank.trace.pager());
  for (Row row = 0; row < work.size(); ++row) {
    const Work& one = work[row];
    if (!is_ever_long[index_of(one.name)] || tier_of(rank.categories[row]) != Tier::kCompute) {
      continue;
    }
    const std::optional<std::size_t> step = rank.steps.steady_at(rank.links.launched[row]);
    if (!step || rank.steps.groups[rank.steps.group_of[*step]].size() == 1) continue;
    Twins& twins = by_kernel[{one.name, one.grid, one.device, rank.steps.group_of[*step]}];
    if (std::exchange(twins.step, *step) != *step) twins.next = 0;
    const std::size_t place = twins.next++;
    if (place == twins.quickest.size()) twins.quickest.push_back(one.length());
    twins.quickest[place] = std::min(twins.quickest[place], one.length());
    if (one.length() > kMinTimeSlice) long_calls.push_back({row, &twins, place});
  }
  std::map<Row, Nanos> preempted;
  for (const auto& [row, twins, place] : long_calls) {
    const Nanos usual = twins->quickest[place];
    const Nanos lost = work[row].length() - usual;
    if (lost > std::max(kMinTimeSlice, usual)) preempted[row] = lost;
  }
  return preempted;
}

bool is_blocking_launch(const Call& launch, const Work& kernel) {
  return launch.kind == CallKind::kLaunch && launch.end >= kernel.end &&
         launch.start <= kernel.start && kernel.length() >= kMinOutlastedKernel;
}

KernelSigns::KernelSigns(const TracedRank& rank) : rank_(rank), preempted_(find_preempted(rank)) {}

bool KernelSigns::fills_empty(Row inner) const {
  const auto name = [&](Row row) { return rank_.trace.text(rank_.trace.operators[row].name); };
  if (inner == kNoRow || name(inner) != "aten::fill_") return false;
  const Row outer = rank_.host.operators().parent(inner);
  return outer != kNoRow && name(outer).starts_with("aten::empty");
}

std::optional<Sign> KernelSigns::of(Row work, const Context& context) const {
  if (rank_.is_background[work]) return Sign::kBackground;
  if (preempted_.contains(work)) return Sign::kPreempted;
  if (fills_empty(context.inner)) return Sign::kFillsEmpty;
  const std::optional<Call> launch = rank_.launch_of(work);
  if (launch && is_blocking_launch(*launch, rank_.trace.work[work])) return Sign::kBlockingLaunch;
  return std::nullopt;
}

}  // namespace laptime
