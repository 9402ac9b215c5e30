// Fills in a plan whose prompts share prefixes in groups, or that replays a trace.
#pragma once

#include "laptime/measure/load/options.h"

namespace laptime {

/// For `prefix_repetition` and `generated-shared-prefix`. Sets the lengths, and the count.
void resolve_prefix_groups(const LoadArguments& given, LoadPlan& plan);

/// Whether the dataset is a trace, under `load`'s name or under another benchmark's.
bool is_trace_dataset(std::string_view name);

/// Reads the trace, and decides whether its times are kept.
void resolve_replay(const LoadArguments& given, LoadPlan& plan, Warnings& warnings);

/// Returns the rate of each level. For a replay, that is the trace's mean rate at each speed.
std::vector<double> level_rates(const LoadArguments& given, const LoadPlan& plan);

}  // namespace laptime
