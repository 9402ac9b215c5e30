#include "laptime/analysis/job/subgroups.h"

#include <numeric>

namespace laptime {
namespace {

constexpr Nanos kLoosestGroup = 50us;
constexpr int kClearGap = 5;  // times the scatter within a group

/// The first of `open`, and those that end with it as no others do. Empty if none stand out.
std::vector<std::size_t> group_of_first(std::span<const Entries> members,
                                        const std::vector<std::size_t>& open) {
  std::vector<std::pair<Nanos, std::size_t>> others;
  for (std::size_t i = 1; i < open.size(); ++i) {
    const auto scatter = scatter_of_ends(members[open[0]], members[open[i]]);
    others.emplace_back(scatter.value_or(Nanos::max()), open[i]);
  }
  std::ranges::sort(others);
  std::vector<std::size_t> group{open[0]};
  for (std::size_t i = 0; i < others.size() && others[i].first <= kLoosestGroup; ++i) {
    group.push_back(others[i].second);
    if (i + 1 == others.size() || others[i + 1].first >= kClearGap * others[i].first) {
      std::ranges::sort(group);
      return group;
    }
  }
  return {};
}

}  // namespace

std::vector<std::vector<std::size_t>> infer_subgroups(std::span<const Entries> members) {
  std::vector<std::size_t> all(members.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<std::vector<std::size_t>> groups;
  for (std::vector<std::size_t> open = all; !open.empty();) {
    const std::vector<std::size_t>& group = groups.emplace_back(group_of_first(members, open));
    if (group.empty() || group.size() != groups[0].size()) return {all};
    std::erase_if(open, [&](std::size_t i) { return std::ranges::binary_search(group, i); });
  }
  return groups;
}

}  // namespace laptime
