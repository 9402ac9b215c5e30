#include "laptime/ingest/commit_graph.h"

#include <re2/re2.h>

#include <filesystem>
#include <set>

#include "laptime/base/error.h"
#include "laptime/model/record/repeats.h"

namespace laptime {
namespace {

constexpr std::size_t kWholeCommitDigits = 40;

/// Returns the words of a name that may be a commit's id, or its beginning.
std::vector<std::string> hexadecimal_words(const std::string& name) {
  // `git describe` puts a "g" before an id.
  static const RE2 word(R"(([[:alnum:]]+))", RE2::Latin1);
  static const RE2 id("g?([0-9a-f]{7,64})");
  std::vector<std::string> words;
  std::string found;
  std::string digits;
  for (re2::StringPiece rest(name); RE2::FindAndConsume(&rest, word, &found);) {
    if (RE2::FullMatch(found, id, &digits)) words.push_back(digits);
  }
  return words;
}

std::vector<std::string> folders_to_ask(const StoredRun& run) {
  std::vector<std::string> folders{".", folder_of(run.summary.source) + "."};
  if (run.summary.records) folders.push_back(run.summary.records->typical().directory);
  return folders;
}

}  // namespace

CommitGraph::CommitGraph(std::vector<StoredRun>& runs) {
  const auto may_have_commit = [](const StoredRun& run) {
    return !run.commit.empty() || !hexadecimal_words(run.name).empty();
  };
  const auto is_known = [&](const StoredRun& run) {
    return knows(run.commit.empty() ? commit_in_name(run.name) : run.commit);
  };
  const auto last = std::find_if(runs.rbegin(), runs.rend(), may_have_commit);
  if (last == runs.rend()) return;
  std::set<std::string> asked;
  for (const std::string& folder : folders_to_ask(*last)) {
    const std::optional<Repository> repository = Repository::containing(folder);
    if (!repository || !asked.insert(repository->top()).second) continue;
    load(*repository, runs);
    if (std::ranges::any_of(runs, is_known)) break;
  }
  for (StoredRun& run : runs) {
    if (run.commit.empty()) run.commit = commit_in_name(run.name);
  }
}

void CommitGraph::load(const Repository& repository, const std::vector<StoredRun>& runs) {
  static const RE2 whole_id("[0-9a-f]{40,64}");
  // A commit that no branch leads to any more is still there for a while.
  Repository::Arguments arguments{"--topo-order", "--reverse", "--ignore-missing", "--all"};
  for (const StoredRun& run : runs) {
    if (RE2::FullMatch(run.commit, whole_id) && run.commit != arguments.back()) {
      arguments.push_back(run.commit);
    }
  }
  default_heads_.clear();
  for (const char* branch : {"origin/HEAD", "origin/main", "origin/master", "main", "master"}) {
    if (const auto head = repository.commit_named(branch)) default_heads_.push_back(*head);
  }
  indices_.clear();
  parents_.clear();
  for (const GitCommit& commit : repository.commits(arguments)) {
    indices_[commit.id] = parents_.size();
    std::vector<std::size_t>& own = parents_.emplace_back();
    for (const std::string& parent : commit.parents) {
      if (knows(parent)) own.push_back(indices_.at(parent));
    }
  }
}

std::string CommitGraph::commit_in_name(const std::string& name) const {
  std::string found;
  for (const std::string& word : hexadecimal_words(name)) {
    const auto next = indices_.lower_bound(word);
    if (next != indices_.end() && next->first.starts_with(word)) {
      found = next->first;
    } else if (found.empty() && word.size() == kWholeCommitDigits) {
      found = word;
    }
  }
  return found;
}

RunOrder CommitGraph::sort(std::vector<StoredRun>& runs) const {
  const auto has_commit = [](const StoredRun& run) { return !run.commit.empty(); };
  const auto has_time = [](const StoredRun& run) { return !run.started.empty(); };
  if (std::ranges::none_of(runs, has_commit)) return RunOrder::kGiven;
  const bool have_times = std::ranges::all_of(runs, has_time);
  if (have_times) std::ranges::stable_sort(runs, {}, &StoredRun::started);
  std::vector<std::size_t> places;
  std::vector<StoredRun> known;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (!knows(runs[i].commit)) continue;
    places.push_back(i);
    known.push_back(std::move(runs[i]));
  }
  std::ranges::stable_sort(known, {},
                           [&](const StoredRun& run) { return indices_.at(run.commit); });
  for (std::size_t i = 0; i < places.size(); ++i) runs[places[i]] = std::move(known[i]);
  if (2 * places.size() > runs.size()) return RunOrder::kCommits;
  return have_times ? RunOrder::kTime : RunOrder::kGiven;
}

std::vector<bool> CommitGraph::ancestors_of(const std::string& commit) const {
  std::vector<bool> ancestors(parents_.size());
  ancestors[indices_.at(commit)] = true;
  for (std::size_t i = indices_.at(commit) + 1; i-- > 0;) {
    if (!ancestors[i]) continue;
    for (const std::size_t parent : parents_[i]) ancestors[parent] = true;
  }
  return ancestors;
}

std::vector<bool> CommitGraph::not_leading_to(const std::string& commit,
                                              const std::vector<const StoredRun*>& runs) const {
  std::vector<bool> outside(runs.size());
  if (!knows(commit)) return outside;
  const std::vector<bool> ancestors = ancestors_of(commit);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    outside[i] = knows(runs[i]->commit) && !ancestors[indices_.at(runs[i]->commit)];
  }
  return outside;
}

std::vector<bool> CommitGraph::on_other_branches(const std::vector<const StoredRun*>& runs) const {
  std::vector<bool> fewest(runs.size(), true);
  for (const std::string& head : default_heads_) {
    const std::vector<bool> outside = not_leading_to(head, runs);
    for (std::size_t k = 0; k < runs.size(); ++k) fewest[k] = fewest[k] && outside[k];
  }
  // A history that is mostly of another branch is that branch's own.
  if (2 * std::ranges::count(fewest, true) <= std::ssize(runs)) return fewest;
  std::vector<bool> may_be_head(runs.size(), true);
  for (std::size_t i = runs.size(); i-- > 0;) {
    if (!may_be_head[i] || !knows(runs[i]->commit)) continue;
    const std::vector<bool> outside = not_leading_to(runs[i]->commit, runs);
    for (std::size_t k = 0; k < runs.size(); ++k) may_be_head[k] = may_be_head[k] && outside[k];
    if (std::ranges::count(outside, true) < std::ranges::count(fewest, true)) fewest = outside;
  }
  // Where no branch has most of the runs, none is the main one.
  if (2 * std::ranges::count(fewest, true) >= std::ssize(runs)) {
    return std::vector<bool>(runs.size());
  }
  return fewest;
}

std::optional<std::size_t> CommitGraph::commits_between(const std::string& from,
                                                        const std::string& to) const {
  if (!knows(from) || !knows(to)) return std::nullopt;
  const std::vector<bool> before = ancestors_of(from);
  const std::vector<bool> after = ancestors_of(to);
  std::size_t count = 0;
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (after[i] && !before[i]) ++count;
  }
  return count;
}

}  // namespace laptime
