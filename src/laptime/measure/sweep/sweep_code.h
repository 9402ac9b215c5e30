// Makes sure that all the runs of a sweep run the code that it began with.
#pragma once

#include <span>

#include "laptime/measure/sweep/points.h"
#include "laptime/model/record/record.h"
#include "laptime/model/record/sweep_file.h"

namespace laptime {

/// Returns the `stored` code, or the present code if none is stored or no run has passed. `passed`
/// are the sweep's records so far. Throws if the code has changed since then, unless `may_change`.
SweepCode code_to_resume_with(const Plan& plan, std::span<const SweepPoint> points,
                              std::optional<SweepCode> stored, std::span<const RunRecord> passed,
                              bool may_change);

/// Throws if there are any `changed` files.
void refuse_changed_code(const Plan& plan, const std::vector<std::string>& changed);

/// Whether a record of release 0.1, whose sweeps kept no code, ran what `point` runs. The point's
/// stored fingerprint cannot tell, because that release redacted other things before hashing.
bool ran_same_point(const RunRecord& record, const Plan& plan, const SweepPoint& point);

}  // namespace laptime
