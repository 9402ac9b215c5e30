// Tells workloads apart by the names of their runs' files, since a log says little of itself.
#pragma once

#include <set>

#include "laptime/ingest/store.h"

namespace laptime {

using NamePattern = std::set<std::string>;

/// Returns the words of a name, without dates. A number stays with a word that it follows: "bs-8".
NamePattern words_of_name(const std::string& name);

/// Returns for each run the words that name its workload: "gpt" and "log" for
/// "gpt/run12-3fa9c01.log". Runs get the same words unless something shows that theirs stand for
/// different workloads.
std::vector<NamePattern> name_patterns(const std::vector<const StoredRun*>& runs);

/// Returns the number of words that only one of them has.
std::size_t pattern_distance(const NamePattern& a, const NamePattern& b);

}  // namespace laptime
