// From a PATH to the logged runs in it.
#pragma once

#include "laptime/ingest/inputs.h"
#include "laptime/readers/logs/reader.h"

namespace laptime {

/// Settings and results lie beside logs, so other JSON is only perhaps a trace.
enum class Traced : std::uint8_t { kNo, kPerhaps, kYes };

/// Whether any of the files is, or holds, a trace or a saved profile, as far as first bytes tell. A
/// pipe is left open in its Input.
Traced holds_traces(Listing& inputs);

/// Files that are numbered as ranks, or are TensorBoard's, are one run with their like in their
/// folder; any other log is a run by itself. Where a folder has one run in several forms, the one
/// that says most is taken. With no steps it gives none, and says why in `why_none` if one file
/// shows that.
std::vector<StepLog> read_logs(const Listing& inputs, const LogOptions& options,
                               std::string& why_none);

}  // namespace laptime
