// Names the runs that share one file: by the headings written above them, by the load in which they
// differ, or at last by their place in the file.
#pragma once

#include "laptime/readers/results/preamble.h"

namespace laptime {

/// A run, and where it stands in its file.
struct PastedRun {
  Run result;
  std::string place;  ///< "line 12": its name, for want of a better one.
  TextAbove above;
};

/// Returns the indices of the runs, in groups that have the same name, format and facts.
std::vector<std::vector<std::size_t>> group_by_facts(const std::vector<PastedRun>& runs);

/// Gives each run the headings further up that still hold for it. A Markdown section holds until
/// the next of its level. Other headings take the place of as many of those above them.
void inherit_headings(std::vector<PastedRun>& runs);

/// Returns the results, with names that tell apart those that have the same facts.
std::vector<Run> name_by_headings(std::vector<PastedRun> runs);

/// Adds the load in which servers' results differ to their names, as "concurrency 8".
void name_by_load(std::vector<Run>& results);

/// Adds `part` to the result's name, after a comma if it has one already.
void extend_name(Run& result, const std::string& part);

}  // namespace laptime
