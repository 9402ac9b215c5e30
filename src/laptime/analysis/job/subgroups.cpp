#include "laptime/analysis/job/subgroups.h"

#include <numeric>

namespace laptime {
namespace {

// The distance between the ends of two ranks of one group varies by no more than this.
constexpr Nanos kMaxScatterInGroup = 50us;
// A group stands out if the nearest rank outside it has this many times the scatter within it.
constexpr int kClearGapFactor = 5;

/// Returns the first of the `ungrouped` members, and those that end with it far more closely than
/// the rest do. The result is empty if no members stand out.
std::vector<std::size_t> group_of_first(std::span<const CallList> members,
                                        const std::vector<std::size_t>& ungrouped) {
  std::vector<std::pair<Nanos, std::size_t>> others;
  for (std::size_t i = 1; i < ungrouped.size(); ++i) {
    const auto scatter = scatter_of_ends(members[ungrouped[0]], members[ungrouped[i]]);
    others.emplace_back(scatter.value_or(Nanos::max()), ungrouped[i]);
  }
  std::ranges::sort(others);
  std::vector<std::size_t> group{ungrouped[0]};
  for (std::size_t i = 0; i < others.size() && others[i].first <= kMaxScatterInGroup; ++i) {
    group.push_back(others[i].second);
    if (i + 1 == others.size() || others[i + 1].first >= kClearGapFactor * others[i].first) {
      std::ranges::sort(group);
      return group;
    }
  }
  return {};
}

}  // namespace

std::vector<std::vector<std::size_t>> infer_subgroups(std::span<const CallList> members) {
  std::vector<std::size_t> all(members.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<std::vector<std::size_t>> groups;
  for (std::vector<std::size_t> ungrouped = all; !ungrouped.empty();) {
    const std::vector<std::size_t>& group = groups.emplace_back(group_of_first(members, ungrouped));
    if (group.empty() || group.size() != groups[0].size()) return {all};
    std::erase_if(ungrouped, [&](std::size_t i) { return std::ranges::binary_search(group, i); });
  }
  return groups;
}

}  // namespace laptime
