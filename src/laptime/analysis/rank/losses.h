// Finds where a trace has lost kernels, so that their time is not taken for idle time.
#pragma once

#include "laptime/analysis/rank/links.h"

namespace laptime {

/// The calls that launched kernels which never appear, in order of start.
std::vector<Row> unanswered_launches(const Trace& trace, const std::vector<bool>& has_work);

/// A full buffer or a cut file loses launches along with their kernels, one thread at a time. This
/// gives the starts of operators that should have launched, but follow their thread's last call.
std::vector<Nanos> operators_after_last_call(const Trace& trace, const std::vector<bool>& has_work);

/// The starts of all operators of a kind (a name and inputs) that launches kernels somewhere.
std::vector<Nanos> launching_operators(const Trace& trace, const std::vector<bool>& has_work);

}  // namespace laptime
