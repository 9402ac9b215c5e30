// Errors for a rank, stage or marker that a user asked for, and that a trace or a log lacks.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace laptime {

/// Throws unless `wanted` is among the `ranks` of the input called `name`.
void require_rank(const std::string& name, const std::vector<int>& ranks, int wanted);

/// Lists the names that a user could choose instead: "'backward' and 'forward'", or "none".
std::string list_of_choices(const std::set<std::string>& names);

[[noreturn]] void throw_no_such_kind(const std::string& run, const std::string& wanted,
                                     const std::set<std::string>& kinds);

}  // namespace laptime
