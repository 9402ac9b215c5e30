// The search follows first parents, and goes into a branch only when the merge of it is where the
// time changed. The branch is then set against the commit that it forked from. Across branches,
// times say little: one that forked early also lacks the gains that were made since.
#include "laptime/measure/bisect/commit_search.h"

#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/measure/bisect/chain_search.h"
#include "laptime/measure/run/code_watch.h"

namespace laptime {
namespace {

// A merge is to blame itself if the commits that it brought make less than this of its slowdown.
constexpr double kMinShareOfBranch = 0.5;
// A branch of which so many commits at one end do not run is not searched.
constexpr std::size_t kMaxTriesAtEnd = 6;
// A larger change is not put back by hand, and its paths would overflow a command line.
constexpr std::size_t kMaxFilesOfRevert = 200;

class CommitSearch {
 public:
  CommitSearch(const Repository& repository, const ConfigurationOf& configuration_of,
               TrialTimes& times, const SearchLimits& limits)
      : repository_(repository),
        configuration_of_(configuration_of),
        times_(times),
        limits_(limits) {}

  std::vector<TimedChange> run(const Revision& good, const Revision& bad) && {
    if (good.commit == bad.commit) return search(std::array{good, bad});
    shared_ = good.uncommitted;
    for (const std::string& path : uncommitted_differences(good, bad)) shared_.erase(path);
    const std::string fork = fork_of(good.commit, bad.commit).value();
    std::vector<Revision> chain = path(fork, good.commit);
    if (good != chain.back()) chain.push_back(good);
    std::ranges::reverse(chain);
    const std::vector<Revision> forward = path(fork, bad.commit);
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
    for (GitCommit& commit : repository_.commits({"--ancestry-path", descendant, "^" + ancestor})) {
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

  [[nodiscard]] std::vector<CodeChange> changes_along(std::span<const Revision> chain) const {
    std::vector<CodeChange> changes;
    for (std::size_t i = 1; i < chain.size(); ++i) {
      changes.push_back(change_between(chain[i - 1], chain[i]));
    }
    return changes;
  }

  [[nodiscard]] std::vector<std::string> changed_paths(const Revision& a, const Revision& b) const {
    return repository_.entries({"diff-tree", "-r", "-z", "--name-only", a.commit, b.commit});
  }

  /// Whether `to` differs from `from` in none of the files that a change changed.
  [[nodiscard]] bool lacks(const TimedChange& change, const Revision& from,
                           const Revision& to) const {
    const std::vector<std::string> own = changed_paths(change.before, change.after);
    const std::vector<std::string> differing = changed_paths(from, to);
    return !own.empty() && std::ranges::find_first_of(own, differing) == own.end();
  }

  /// Returns the place in the chain of a later commit that says it reverts the change, or that is
  /// the next to touch its files and puts them back.
  [[nodiscard]] std::optional<std::size_t> find_revert(const TimedChange& change,
                                                       std::span<const Revision> chain) const {
    const std::string range = change.after.commit + ".." + chain.back().commit;
    std::vector<GitCommit> reverts =
        repository_.commits({"--grep=This reverts commit " + change.after.commit, range});
    const std::vector<std::string> paths = changed_paths(change.before, change.after);
    if (reverts.empty() && !paths.empty() && paths.size() <= kMaxFilesOfRevert) {
      const std::vector<GitCommit> later = repository_.commits({"--first-parent", range}, paths);
      if (!later.empty() && lacks(change, change.before, {later.back().id})) {
        reverts = {later.back()};
      }
    }
    for (std::size_t i = 0; i < chain.size(); ++i) {
      if (std::ranges::count(reverts, chain[i].commit, &GitCommit::id) > 0) return i;
    }
    return std::nullopt;
  }

  std::vector<TimedChange> search(std::span<const Revision> chain) {
    std::vector<Subset> configurations;
    configurations.reserve(chain.size());
    for (const Revision& revision : chain) configurations.push_back(configuration_of_(revision));
    const std::vector<ChainChange> all = find_changes(times_, configurations, limits_);
    std::vector<TimedChange> changes;
    for (const ChainChange& found : all) {
      TimedChange change{chain[found.before], chain[found.after],
                         changes_along(chain.subspan(found.before, found.after - found.before + 1)),
                         found.size};
      const bool is_culprit = change.size > 0 && change.candidates.size() == 1;
      // Times alone do not show a commit that was reverted, if a later one costs as much again.
      const std::optional<std::size_t> revert =
          is_culprit && &found == &all.back() ? find_revert(change, chain) : std::nullopt;
      if (revert &&
          add_lasting_changes(chain.subspan(found.after), *revert - found.after, changes)) {
        continue;
      }
      if (is_culprit && change.candidates[0].kind == CodeChangeKind::kMerge) {
        add_merged_changes(std::move(change), changes);
      } else {
        changes.push_back(std::move(change));
      }
    }
    return changes;
  }

  /// The chain begins with a commit that is reverted at `revert`. Searches each side of that, and
  /// returns whether either is slower at its end.
  bool add_lasting_changes(std::span<const Revision> chain, std::size_t revert,
                           std::vector<TimedChange>& changes) {
    bool has_any = false;
    for (const std::span<const Revision> part : {chain.first(revert), chain.subspan(revert)}) {
      if (part.size() < 2) continue;
      const Verdict verdict = contrast(times_, configuration_of_(part.front()),
                                       configuration_of_(part.back()), limits_);
      if (verdict != Verdict::kSlower) continue;
      std::ranges::move(search(part), std::back_inserter(changes));
      has_any = true;
    }
    return has_any;
  }

  /// Returns the branch from its first commit that runs to its last; empty if none near its ends
  /// does.
  std::span<const Revision> part_that_runs(std::span<const Revision> branch) {
    const auto runs = [&](const Revision& revision) {
      return times_.gather(configuration_of_(revision), 1);
    };
    for (std::size_t tries = 1; !branch.empty() && !runs(branch.front()); ++tries) {
      branch = branch.subspan(tries < kMaxTriesAtEnd ? 1 : branch.size());
    }
    for (std::size_t tries = 1; !branch.empty() && !runs(branch.back()); ++tries) {
      branch = branch.first(tries < kMaxTriesAtEnd ? branch.size() - 1 : 0);
    }
    return branch;
  }

  /// Adds the changes on one branch of a merge, and to `doubtful` those of its commits that runs
  /// neither blame nor clear. Returns the size of the changes.
  double search_branch(const TimedChange& merge, std::span<const Revision> branch,
                       std::vector<TimedChange>& changes, std::vector<CodeChange>& doubtful) {
    const auto doubt = [&](std::span<const Revision> part) {
      std::ranges::move(changes_along(part), std::back_inserter(doubtful));
    };
    const std::span<const Revision> running = part_that_runs(branch);
    if (running.size() < 2) {
      doubt(branch);
      return 0;
    }
    doubt({branch.data(), &running.front() + 1});
    doubt({&running.back(), branch.data() + branch.size()});
    const Subset first = configuration_of_(running.front());
    const Subset last = configuration_of_(running.back());
    std::vector<TimedChange> found;
    if (contrast(times_, first, last, limits_) == Verdict::kSlower) found = search(running);
    const double most =
        times_.level(last) - times_.level(first) + times_.margin(first, last, kUsualTail);
    if (found.empty() && most >= merge.size) doubt(running);
    double size = 0;
    for (TimedChange& change : found) {
      if (lacks(change, merge.before, merge.after)) continue;  // The merge dropped it.
      size += change.size;
      changes.push_back(std::move(change));
    }
    return size;
  }

  /// Adds the changes on the branches that a merge brought in; and the merge, unless they account
  /// for its slowdown.
  void add_merged_changes(TimedChange merge, std::vector<TimedChange>& changes) {
    double accounted = 0;
    std::vector<CodeChange> doubtful;
    for (const std::string& tip : std::vector(parents_.at(merge.after.commit))) {
      const std::optional<std::string> fork = fork_of(merge.before.commit, tip);
      if (fork && *fork != tip) {
        accounted += search_branch(merge, path(*fork, tip), changes, doubtful);
      }
    }
    if (accounted >= kMinShareOfBranch * merge.size) return;
    merge.candidates.insert(merge.candidates.begin(), doubtful.begin(), doubtful.end());
    changes.push_back(std::move(merge));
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
