// Finds the commits at which the time changed between two revisions. It runs nothing itself.
#pragma once

#include "laptime/base/io/git.h"
#include "laptime/measure/bisect/revision.h"
#include "laptime/measure/bisect/search.h"

namespace laptime {

enum class CodeChangeKind : std::uint8_t {
  kCommit,
  kMerge,        ///< No commit of the branch that it merged accounts for the change.
  kMissing,      ///< The good side has the commit, and the bad side lacks it.
  kUncommitted,  ///< Two records' uncommitted files differ.
};

template <>
inline constexpr std::array kNames<CodeChangeKind>{"commit", "merge", "missing", "uncommitted"};

/// One step on the way from the good revision to the bad one.
struct CodeChange {
  CodeChangeKind kind = CodeChangeKind::kCommit;
  std::string commit;  ///< Empty for uncommitted files.
  std::string subject;
  std::string text;  ///< As a culprit is named: "commit 3f2a...".
};

/// A change in time between two revisions, which runs could narrow no further.
struct TimedChange {
  Revision before;
  Revision after;
  std::vector<CodeChange> candidates;  ///< If there is only one, it is to blame.
  double size = 0;                     ///< The logarithm of the ratio of their times.
};

/// Returns the configuration that runs a revision.
using ConfigurationOf = std::function<Subset(const Revision&)>;

/// Both revisions must run, differ in time, and have a commit in common. Returns the lasting
/// changes, oldest first.
std::vector<TimedChange> find_commits(const Repository& repository, const Revision& good,
                                      const Revision& bad, const ConfigurationOf& configuration_of,
                                      TrialTimes& times, const SearchLimits& limits);

}  // namespace laptime
