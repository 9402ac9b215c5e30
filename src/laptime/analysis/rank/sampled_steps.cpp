#include "laptime/analysis/rank/sampled_steps.h"

namespace laptime {
namespace {

// Once each group has a step, more are taken up to this much work in all.
constexpr std::size_t kAmpleWork = 3000;
constexpr std::size_t kMaxStepsOfGroup = 8;
// Ranks differ in their work, so the number of steps that they keep must not depend on it.
constexpr std::size_t kStepsOfRank = 3;
// A rank of a larger job keeps one step of each group, so that the job's graphs fit in memory.
constexpr int kMaxSmallWorld = 16;

}  // namespace

std::vector<std::uint32_t> sampled_steps(const TracedRank& rank, std::optional<int> world_size) {
  const Steps& steps = rank.steps;
  std::vector<std::size_t> work(steps.size());
  bool communicates = false;
  for (Row row = 0; row < rank.trace.work.size(); ++row) {
    if (const auto step = steps.at(rank.links.launched[row])) ++work[*step];
    communicates = communicates || rank.categories[row] == Category::kComm;
  }
  std::size_t per_group = kMaxStepsOfGroup;
  if (communicates) per_group = world_size > kMaxSmallWorld ? 1 : kStepsOfRank;

  // Where there is no room for all groups, those that take the most time come first.
  std::vector<std::pair<Nanos, std::size_t>> groups;
  for (std::size_t group = 0; group < steps.groups.size(); ++group) {
    Nanos time{};
    for (const std::uint32_t step : steps.groups[group]) time += steps.window(step).length();
    groups.emplace_back(-time, group);
  }
  std::ranges::sort(groups);

  std::vector<std::uint32_t> sampled;
  std::size_t total = 0;
  for (std::size_t back = 1; back <= per_group; ++back) {
    const std::size_t room = back == 1 || communicates ? kMaxSampledWork : kAmpleWork;
    for (const auto& [time, group] : groups) {
      const std::vector<std::uint32_t>& members = steps.groups[group];
      if (members.size() < back) continue;
      const std::uint32_t step = members[members.size() - back];
      if (total + work[step] > room) continue;
      total += work[step];
      sampled.push_back(step);
    }
  }
  std::ranges::sort(sampled);
  return sampled;
}

}  // namespace laptime
