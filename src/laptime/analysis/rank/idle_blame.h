// Names the operator, call or function that the host was in during a piece of idle time.
#pragma once

#include "laptime/analysis/rank/host_context.h"
#include "laptime/analysis/rank/idle.h"

namespace laptime {

struct Blame {
  StringId name{};        ///< Of an operator, a runtime call or a Python function.
  Row instance = kNoRow;  ///< The operator, if it is one.
  Origin origin;
};

/// A blocking call is named by the outermost operator around it, such as `aten::item`. A stall is
/// named by the innermost operator or Python function on `lane` that covers at least half of it.
Blame blame(const Trace& trace, const HostContext& host, const IdlePiece& piece,
            std::optional<LaneId> lane);

}  // namespace laptime
