// The summary, the evidence and the advice of each cause of a change in a server's latency.
#pragma once

#include "laptime/analysis/verdict/verdict.h"
#include "laptime/explain/hypothesis.h"
#include "laptime/explain/request_ledger.h"

namespace laptime {

/// `claimed` is the cause's part of each line's change. The result has no time yet.
Explanation describe_load_cause(CauseKind kind, const RequestLines& claimed,
                                const Sides<const RequestLedger*>& ledgers, const SideNames& names);

}  // namespace laptime
