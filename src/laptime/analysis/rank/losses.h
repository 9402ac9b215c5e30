// Finds where a trace has lost kernels, so that their time is not taken for idle time.
#pragma once

#include "laptime/analysis/rank/links.h"

namespace laptime {

/// Returns the calls that launched kernels which never appear, in order of start.
PagedTable<Row> launches_without_kernels(const Trace& trace, const PagedTable<bool>& has_work);

/// Returns the starts of operators that should have launched a kernel, but follow their thread's
/// last call. A full buffer or a truncated file loses launches along with their kernels, one thread
/// at a time.
PagedTable<Nanos> operators_after_last_call(const Trace& trace, const PagedTable<bool>& has_work);

/// Returns the starts of all operators of a kind (a name and inputs) that launches kernels
/// somewhere in the trace. They are in no order.
PagedTable<Nanos> launching_operators(const Trace& trace, const PagedTable<bool>& has_work);

}  // namespace laptime
