// Reads the logs in a PATH, and joins the files that belong to one run.
#pragma once

#include "laptime/ingest/inputs.h"
#include "laptime/readers/logs/reader.h"

namespace laptime {

/// Whether files hold a trace. Settings and results lie beside logs, so JSON that is not recognised
/// is only perhaps a trace.
enum class Traced : std::uint8_t { kNo, kPerhaps, kYes };

/// Returns whether any of the files is, or holds, a trace or a saved profile, as far as their first
/// bytes tell. A pipe is left open in its Input.
Traced holds_traces(Listing& inputs);

/// Returns one log for each run. Files whose names differ only in a rank's number are one run, as
/// are TensorBoard's files in one folder; any other log is a run by itself. Where a folder has one
/// run in several formats, the most detailed is used. If there are no steps the result is empty,
/// and `why_none` gives the reason if one file shows it.
std::vector<StepLog> read_logs(const Listing& inputs, const LogOptions& options,
                               std::string& why_none);

}  // namespace laptime
