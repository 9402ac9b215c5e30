// Keeps a sweep to the code that it began with.
#pragma once

#include <span>

#include "laptime/measure/sweep/points.h"
#include "laptime/model/record/record.h"
#include "laptime/model/record/sweep_file.h"

namespace laptime {

/// The code for a sweep to go on with: that which is `stored`, or else today's. `passed` are its
/// records so far. Throws if the code has changed since then, unless `may_change`.
SweepCode code_to_go_on_with(const Plan& plan, std::span<const SweepPoint> points,
                             std::optional<SweepCode> stored, std::span<const RunRecord> passed,
                             bool may_change);

/// Throws if there are any `changed` files.
void refuse_changed_code(const Plan& plan, const std::vector<std::string>& changed);

/// Whether a record from before sweeps kept their code ran what `point` runs. Its fingerprint
/// cannot tell, since that was taken with other secrets left out.
bool ran_same_point(const RunRecord& record, const Plan& plan, const SweepPoint& point);

}  // namespace laptime
