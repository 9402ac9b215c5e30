// Reads traces on workers, which are other processes or machines. Only small Profiles come back.
#pragma once

#include "laptime/ingest/files.h"

namespace laptime {

/// Fills `results` for each of the `wanted` inputs that `options.map_tasks` can read. Returns the
/// indices of the others, such as pipes, which only this process can read.
std::vector<std::size_t> read_on_workers(const std::vector<Input>& inputs,
                                         const std::vector<std::size_t>& wanted,
                                         const TraceOptions& options, bool with_derived,
                                         std::vector<std::vector<ReadFile>>& results);

/// Runs one task on a worker, and returns its result. Throws if the worker has another version of
/// laptime, or does not have the file.
std::string run_task(std::string_view task);

}  // namespace laptime
