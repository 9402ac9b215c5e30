// Groups of NCCL's or RCCL's ranks.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

std::shared_ptr<Group> join_gpus(int rank, int size,
                                 const std::function<void(std::string&)>& broadcast);

}  // namespace laptime::bench
