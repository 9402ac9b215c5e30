// Makes a Job of a Profile: selects its ranks, analyses them together and averages their ledgers.
#pragma once

#include "laptime/model/job.h"

namespace laptime {

/// Throws if the profile has no such rank or stage.
Job make_job(std::string name, Profile profile, const Selection& selection = {});

}  // namespace laptime
