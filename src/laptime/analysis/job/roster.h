// Which of a job's ranks can be used, and which are missing.
#pragma once

#include "laptime/model/job.h"

namespace laptime {

/// Those below the stated world size; without one, those below the highest that is there.
std::vector<int> missing_ranks(std::span<const RankProfile> ranks);

/// Fills in the world size and the missing ranks, and warns of those.
Roster note_missing_ranks(Profile& profile, const std::string& name);

/// Removes the ranks that would only distort the others' figures, but never `wanted`: those with no
/// whole step, or no device work, where others have. Warns of those too.
Roster call_roll(Profile& profile, const std::string& name, std::optional<int> wanted);

}  // namespace laptime
