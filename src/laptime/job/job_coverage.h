// What the mean step of a traced job leaves out.
#pragma once

#include "laptime/job/job.h"

namespace laptime {

Coverage coverage_of(const Job& job);

}  // namespace laptime
