// The search follows first parents, and goes into a branch only when the merge of it is where the
// time changed. The branch is then set against the commit that it forked from. Across branches,
// times say little: one that forked early also lacks the gains that were made since.
#include "laptime/measure/bisect/commit_search.h"

#include "laptime/base/error.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/measure/bisect/chain_search.h"
#include "laptime/measure/run/code_watch.h"

namespace laptime {
namespace {

// A merge is to blame itself if the commits that it brought make less than this of its slowdown.
constexpr double kMinShareOfBranch = 0.5;

class CommitSearch {
 public:
  CommitSearch(const Repository& repository, const ConfigurationOf& configuration_of,
               TrialTimes& times, const SearchLimits& limits)
      : repository_(repository),
        configuration_of_(configuration_of),
        times_(times),
        limits_(limits) {}

  std::vector<TimedChange> run(const Revision& good, const Revision& bad) && {
    if (good.commit == bad.commit) return search({good, bad});
    shared_ = good.uncommitted;
    for (const std::string& path : uncommitted_differences(good, bad)) shared_.erase(path);
    const std::optional<std::string> fork = fork_of(good.commit, bad.commit);
    if (!fork) {
      throw Error(
          short_commit(good.commit) + " and " + short_commit(bad.commit) +
          " have no commit in common here; in a shallow clone, run `git fetch --unshallow`");
    }
    std::vector<Revision> chain = path(*fork, good.commit);
    if (good != chain.back()) chain.push_back(good);
    std::ranges::reverse(chain);
    const std::vector<Revision> forward = path(*fork, bad.commit);
    chain.insert(chain.end(), forward.begin() + 1, forward.end());
    if (bad != chain.back()) chain.push_back(bad);
    return search(chain);
  }

 private:
  [[nodiscard]] std::optional<std::string> fork_of(const std::string& a,
                                                   const std::string& b) const {
    return repository_.answer({"merge-base", a, b});
  }

  /// Returns the commits from `ancestor` to `descendant`, by first parents wherever those lead
  /// there.
  std::vector<Revision> path(const std::string& ancestor, const std::string& descendant) {
    std::set<std::string> on_a_path{ancestor};
    for (GitCommit& commit :
         repository_.commits({"--ancestry-path", ancestor + ".." + descendant})) {
      on_a_path.insert(commit.id);
      parents_[commit.id] = std::move(commit.parents);
    }
    std::vector<Revision> chain{{descendant, shared_}};
    while (chain.back().commit != ancestor) {
      const std::vector<std::string>& parents = parents_.at(chain.back().commit);
      const auto parent = std::ranges::find_if(
          parents, [&](const std::string& id) { return on_a_path.contains(id); });
      chain.push_back({*parent, shared_});
    }
    std::ranges::reverse(chain);
    return chain;
  }

  [[nodiscard]] bool is_parent(const Revision& parent, const Revision& child) const {
    const auto parents = parents_.find(child.commit);
    return parents != parents_.end() && std::ranges::count(parents->second, parent.commit) > 0;
  }

  [[nodiscard]] CodeChange change_between(const Revision& before, const Revision& after) const {
    if (before.commit == after.commit) {
      return {.kind = CodeChangeKind::kUncommitted,
              .text = "uncommitted changes to " +
                      list_in_words(uncommitted_differences(before, after), kMaxFilesNamed)};
    }
    CodeChange change{.commit = after.commit, .text = "commit " + after.commit};
    if (!is_parent(before, after)) {
      change = {CodeChangeKind::kMissing, before.commit, "", "the lack of commit " + before.commit};
    } else if (parents_.at(after.commit).size() > 1) {
      change.kind = CodeChangeKind::kMerge;
    }
    const std::optional<std::string> subject = repository_.answer(
        {"show", "--no-patch", "--no-show-signature", "--format=%s", change.commit});
    change.subject = redact(subject.value_or(""));
    return change;
  }

  std::vector<TimedChange> search(const std::vector<Revision>& chain) {
    std::vector<Subset> configurations;
    configurations.reserve(chain.size());
    for (const Revision& revision : chain) configurations.push_back(configuration_of_(revision));
    std::vector<TimedChange> changes;
    for (const ChainChange& found : find_changes(times_, configurations, limits_)) {
      TimedChange change{chain[found.before], chain[found.after], {}, found.size};
      for (std::size_t i = found.before; i < found.after; ++i) {
        change.candidates.push_back(change_between(chain[i], chain[i + 1]));
      }
      const bool is_merge =
          change.candidates.size() == 1 && change.candidates[0].kind == CodeChangeKind::kMerge;
      if (is_merge && change.size > 0 && add_merged_changes(change, changes)) continue;
      changes.push_back(std::move(change));
    }
    return changes;
  }

  /// Searches the branches that a merge brought in. Returns whether they account for its slowdown.
  bool add_merged_changes(const TimedChange& merge, std::vector<TimedChange>& changes) {
    double accounted = 0;
    for (const std::string& tip : std::vector(parents_.at(merge.after.commit))) {
      const std::optional<std::string> fork = fork_of(merge.before.commit, tip);
      if (!fork || *fork == tip) continue;
      const std::vector<Revision> branch = path(*fork, tip);
      const Verdict verdict = contrast(times_, configuration_of_(branch.front()),
                                       configuration_of_(branch.back()), limits_);
      if (verdict != Verdict::kSlower) continue;
      for (TimedChange& change : search(branch)) {
        accounted += change.size;
        changes.push_back(std::move(change));
      }
    }
    return accounted >= kMinShareOfBranch * merge.size;
  }

  const Repository& repository_;
  const ConfigurationOf& configuration_of_;
  TrialTimes& times_;
  const SearchLimits& limits_;
  FileVersions shared_;  // what both sides had uncommitted, which is kept at every commit
  std::map<std::string, std::vector<std::string>> parents_;
};

}  // namespace

std::vector<TimedChange> find_commits(const Repository& repository, const Revision& good,
                                      const Revision& bad, const ConfigurationOf& configuration_of,
                                      TrialTimes& times, const SearchLimits& limits) {
  return CommitSearch(repository, configuration_of, times, limits).run(good, bad);
}

}  // namespace laptime
