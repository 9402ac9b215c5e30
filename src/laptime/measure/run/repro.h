// Writes a record's repro.sh, the script that runs the recorded command again.
#pragma once

#include "laptime/base/secrets/redact.h"
#include "laptime/measure/run/spec.h"

namespace laptime {

/// Writes the script into the record's `folder`. It sets `variables`, and holds no secret.
void write_repro(const RunSpec& spec, const VariableChanges& variables, const std::string& folder,
                 const Secrets& secrets);

}  // namespace laptime
