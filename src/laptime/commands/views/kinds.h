// A run's kinds of step, for people and for programs.
#pragma once

#include "laptime/commands/views/common.h"

namespace laptime {

/// `job` is null for a log. The rows have ledgers only `with_ledgers`.
List step_kinds_data(const StepKinds& kinds, const Job* job, bool with_ledgers = false);
/// It is empty for a loop with one kind.
Table step_kinds_table(const StepKinds& kinds, const Job* job, std::size_t top);
/// Says how often each of a loop's rarer kinds comes, and what it costs.
std::vector<std::string> periodic_sentences(const StepKinds& kinds);

/// Null unless the job is a server's.
Value serving_data(const Job& job);
std::vector<std::string> serving_sentences(const Job& job);
/// Time against tokens or batch size, if the steps have sizes.
std::vector<Chart> size_charts(const StepKinds& kinds);

/// Null unless the job replays graphs.
Value graphs_data(const Job& job);
std::optional<std::string> graphs_sentence(const Job& job);

}  // namespace laptime
