// Gives the change in each line of a request's ledger to its causes.
//
// A line is not its own cause. A colder cache makes prefill longer; a longer prefill stalls the
// decoding of other requests; and all of these make the queue longer. So the sharpest evidence
// takes its time first, and then what follows from it.
#pragma once

#include "laptime/explain/hypothesis.h"
#include "laptime/explain/request_ledger.h"

namespace laptime {

/// The seconds that each cause claims. What they leave of a line's change is unexplained.
using LoadClaims = std::map<CauseKind, RequestLines>;

LoadClaims claim_changes(const Sides<const RequestLedger*>& ledgers);

/// Whether the run with the longer queue never ran as many requests at once as the other.
bool has_smaller_batch(const RequestLedger& queued, const RequestLedger& other);

}  // namespace laptime
