#include "laptime/analysis/job/rank_inventory.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

/// Removes and returns the ranks that are `unusable`, unless all of them are.
std::vector<int> remove_ranks(Profile& profile, std::optional<int> wanted, auto&& unusable) {
  std::vector<int> removed;
  if (std::ranges::all_of(profile.ranks, unusable)) return removed;
  std::erase_if(profile.ranks, [&](const RankProfile& rank) {
    if (!unusable(rank) || rank.rank == wanted) return false;
    removed.push_back(rank.rank);
    return true;
  });
  return removed;
}

std::optional<int> stated_world_size(std::span<const RankProfile> ranks) {
  std::optional<int> size;
  for (const RankProfile& rank : ranks) size = std::max(size, rank.world_size());
  return size;
}

}  // namespace

std::vector<int> missing_ranks(std::span<const RankProfile> ranks) {
  std::set<int> present;
  for (const RankProfile& rank : ranks) present.insert(rank.rank);
  const std::optional<int> stated = stated_world_size(ranks);
  int end = 0;
  if (stated) {
    end = *stated;
  } else if (present.size() > 1) {
    end = *present.rbegin();
  }
  // People who name files may count from 1.
  const bool from_1 = !stated && ranks[0].rank_source == RankSource::kFileName;
  std::vector<int> missing;
  const int first = from_1 ? 1 : 0;
  for (int rank = first; rank < std::min(end, kMaxRanks); ++rank) {
    if (!present.contains(rank)) missing.push_back(rank);
  }
  return missing;
}

RankInventory note_missing_ranks(Profile& profile, const std::string& name) {
  RankInventory inventory{.world_size = stated_world_size(profile.ranks),
                          .missing = missing_ranks(profile.ranks)};
  // One rank's trace is often all that was wanted.
  if (!inventory.missing.empty() && profile.ranks.size() > 1) {
    profile.warnings.push_back(
        {"missing-ranks",
         fmt::format("{}: has no trace of {}; any waiting for {} counts as transfer", name,
                     ranks_label(inventory.missing),
                     inventory.missing.size() == 1 ? "it" : "them")});
  }
  return inventory;
}

RankInventory drop_unusable_ranks(Profile& profile, const std::string& name,
                                  std::optional<int> wanted) {
  RankInventory inventory = note_missing_ranks(profile, name);
  const auto leave_out = [&](const char* lack, auto&& unusable) {
    const std::vector<int> removed = remove_ranks(profile, wanted, unusable);
    if (removed.empty()) return;
    profile.warnings.push_back({"rank-left-out", fmt::format("{}: left out {}, with {}", name,
                                                             ranks_label(removed), lack)});
    inventory.left_out.insert(inventory.left_out.end(), removed.begin(), removed.end());
  };
  leave_out("no whole step", [](const RankProfile& rank) { return rank.doubtful; });
  leave_out("no device work", [](const RankProfile& rank) { return rank.devices.empty(); });
  if (std::ranges::count(profile.ranks, StepSource::kMarkers, &RankProfile::step_source) > 0) {
    leave_out("no steps", [](const RankProfile& rank) {
      return rank.step_source == StepSource::kWholeCapture;
    });
  }
  std::ranges::sort(inventory.left_out);
  inventory.traced = profile.ranks.size();
  inventory.source =
      std::ranges::max_element(profile.ranks, {}, &RankProfile::rank_source)->rank_source;
  return inventory;
}

}  // namespace laptime
