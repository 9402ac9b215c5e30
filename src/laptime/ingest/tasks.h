// Reading in other processes, or on other machines. Only small Profiles come back.
#pragma once

#include "laptime/ingest/files.h"

namespace laptime {

/// Fills `results` for those of the `wanted` inputs that `options.map_tasks` can read. Gives the
/// rest, which only this process can.
std::vector<std::size_t> read_elsewhere(const std::vector<Input>& inputs,
                                        const std::vector<std::size_t>& wanted,
                                        const TraceOptions& options, bool with_derived,
                                        std::vector<std::vector<ReadFile>>& results);

/// A worker's side. Throws if it is of another version, or does not have the file.
std::string run_task(std::string_view task);

}  // namespace laptime
