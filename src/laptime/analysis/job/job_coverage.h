// What the mean step of a traced job leaves out.
#pragma once

#include "laptime/model/job.h"

namespace laptime {

Coverage coverage_of(const Job& job);

}  // namespace laptime
