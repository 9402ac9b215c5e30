// Finds which of a job's ranks can be used, and which are missing.
#pragma once

#include "laptime/model/job.h"

namespace laptime {

/// No job has more ranks. The limit keeps a damaged size from filling memory with a list of them.
constexpr int kMaxRanks = 1 << 20;

/// Returns the ranks below the stated world size that have no trace. Without a stated size, the
/// highest rank that is present is the limit.
std::vector<int> missing_ranks(std::span<const RankProfile> ranks);

/// Fills in the world size and the missing ranks, and warns of the missing ones.
RankInventory note_missing_ranks(Profile& profile, const std::string& name);

/// Notes the missing ranks, and removes the ranks that would only distort the others' figures:
/// those with no whole step, no device work or no marked steps, where other ranks have them. It
/// warns of each, and never removes `wanted`.
RankInventory drop_unusable_ranks(Profile& profile, const std::string& name,
                                  std::optional<int> wanted);

}  // namespace laptime
