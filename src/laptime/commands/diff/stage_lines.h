// The lines and causes of a diff that has no trace to go by: a log's stages, or a request's parts.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/explain/load_diff.h"

namespace laptime {

List stage_lines_data(std::span<const StageLine> lines);
/// The causes claim those lines.
List stage_causes_data(std::span<const Cause> causes, std::span<const StageLine> lines);
Table stage_lines_table(std::string title, std::string noun, std::span<const StageLine> lines);

/// It has no rows if nothing is explained.
Table load_causes_table(const LoadDiff& diff, std::optional<std::size_t> top);

}  // namespace laptime
