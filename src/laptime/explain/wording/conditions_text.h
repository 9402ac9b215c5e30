// Ties what two records say of their runs to a cause: clocks, tenants, settings and versions.
#pragma once

#include "laptime/explain/features/conditions.h"

namespace laptime {

/// Returns a row for each difference that could bring about a cause of this kind and `time`.
std::vector<Evidence> conditions_evidence(CauseKind kind, const Sides<Conditions>& runs, Nanos time,
                                          const Thresholds& thresholds);

}  // namespace laptime
