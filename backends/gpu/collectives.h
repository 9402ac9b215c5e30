// Communicators of NCCL's or RCCL's ranks.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

std::shared_ptr<Communicator> join_gpus(int rank, int size,
                                        const std::function<void(std::string&)>& broadcast);

}  // namespace laptime::bench
