// Writes a record's repro.sh, the script that runs the recorded command again.
#pragma once

#include "laptime/base/secrets/redact.h"
#include "laptime/measure/run/spec.h"

namespace laptime {

/// Writes the script into the record's folder. It sets `variables`, holds no secret, and refuses to
/// run other code than the record's.
void write_repro(const RunSpec& spec, const VariableChanges& variables, const RunRecord& record,
                 const Secrets& secrets);

}  // namespace laptime
