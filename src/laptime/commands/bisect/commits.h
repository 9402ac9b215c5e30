// The part of bisect's report that is on one commit.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/explain/diff.h"
#include "laptime/measure/bisect/bisect.h"

namespace laptime {

/// Adds the commit, its causes and its changed lines to the report's blocks, and returns them as
/// data. `why` is null if it was not traced.
Object show_commit(const CommitFinding& found, const Diff* why, const Repository& checkout,
                   const Secrets& secrets, const ViewOptions& options, Report& report);

}  // namespace laptime
