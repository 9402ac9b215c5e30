// Puts the runs of a history in the order of their commits.
#pragma once

#include "laptime/base/io/git.h"
#include "laptime/ingest/store.h"

namespace laptime {

enum class RunOrder : std::uint8_t { kCommits, kTime, kGiven };

template <>
inline constexpr std::array kNames<RunOrder>{"commits", "time", "given"};

class CommitGraph {
 public:
  /// Asks whichever repository knows the runs' commits: the one here, the one that holds them, or
  /// the one that a record ran in. A run that states no commit gets the one that its name holds.
  explicit CommitGraph(std::vector<StoredRun>& runs);

  /// Runs whose commits are unknown here go by the time that they began at; and without commits or
  /// times, they stay as they are.
  RunOrder sort(std::vector<StoredRun>& runs) const;

  /// Returns an empty text if the name holds none.
  [[nodiscard]] std::string commit_in_name(const std::string& name) const;
  [[nodiscard]] bool knows(const std::string& commit) const { return indices_.contains(commit); }
  /// Returns for each run whether its commit is known not to be `commit` or an ancestor of that.
  [[nodiscard]] std::vector<bool> not_leading_to(const std::string& commit,
                                                 const std::vector<const StoredRun*>& runs) const;
  /// The same for the main line: the default branch, or else the commit that most of them lead to.
  [[nodiscard]] std::vector<bool> on_other_branches(
      const std::vector<const StoredRun*>& runs) const;
  /// Returns the length of `from..to`, if both are known.
  [[nodiscard]] std::optional<std::size_t> commits_between(const std::string& from,
                                                           const std::string& to) const;

 private:
  void load(const Repository& repository, const std::vector<StoredRun>& runs);
  [[nodiscard]] std::vector<bool> ancestors_of(const std::string& commit) const;

  std::map<std::string, std::size_t> indices_;  // each commit comes after its parents
  std::vector<std::vector<std::size_t>> parents_;
  std::vector<std::string> default_heads_;  // of the default branch, here and on its remote
};

}  // namespace laptime
