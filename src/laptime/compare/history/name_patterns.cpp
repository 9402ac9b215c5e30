#include "laptime/compare/history/name_patterns.h"

#include <re2/re2.h>

#include <utility>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// A word that fewer runs have is a counter or an id; and so is one with a digit, in a smaller
// share.
constexpr std::size_t kMinRunsWithWord = 3;
constexpr double kMinShareWithNumber = 0.1;
// One night's runs may share a date by chance.
constexpr std::size_t kMinSharedCounters = 2;
// So many runs of each name, and such a share of both, can show that their times are apart.
constexpr std::size_t kMinRunsToShowLevel = 5;
constexpr double kMinShareToShowLevel = 0.2;

/// The runs whose names have the same words.
struct NamedRuns {
  NamePattern pattern;
  std::vector<std::size_t> members;
  std::set<std::string> counters;  ///< What each name has beyond those words, or else its commit.
  NamePattern folder;              ///< Those of the words that are in the folders' names.
  std::vector<double> figures;
};

/// Returns the digits of a name, but for those in `pattern`.
std::string counter_of(std::string name, const NamePattern& pattern) {
  for (const std::string& word : pattern) {
    if (const std::size_t at = name.find(word); at != std::string::npos) {
      name.erase(at, word.size());
    }
  }
  std::erase_if(name, [](char c) { return !is_digit(c); });
  return name;
}

bool have_levels_apart(const NamedRuns& a, const NamedRuns& b) {
  const auto [fewer, more] = std::minmax({a.figures.size(), b.figures.size()});
  if (fewer < kMinRunsToShowLevel ||
      static_cast<double>(fewer) < kMinShareToShowLevel * static_cast<double>(fewer + more)) {
    return false;
  }
  const Distribution of_a(a.figures);
  const Distribution of_b(b.figures);
  return of_a.percentile(90) < of_b.percentile(10) || of_b.percentile(90) < of_a.percentile(10);
}

/// Names also hold weekdays, and words of a commit's subject. Those come once for each date or
/// build.
bool are_two_workloads(const NamedRuns& a, const NamedRuns& b) {
  const auto shared = std::ranges::count_if(
      a.counters, [&](const std::string& counter) { return b.counters.contains(counter); });
  return std::cmp_greater_equal(shared, kMinSharedCounters) || a.folder != b.folder ||
         have_levels_apart(a, b);
}

std::vector<NamedRuns> group_by_words(const std::vector<const StoredRun*>& runs) {
  std::vector<NamePattern> all;
  std::map<std::string, std::size_t> counts;
  for (const StoredRun* run : runs) {
    for (const std::string& word : all.emplace_back(words_of_name(run->name))) ++counts[word];
  }
  const auto is_counter = [&](const std::string& word) {
    const bool is_rare = static_cast<double>(counts.at(word)) <
                         kMinShareWithNumber * static_cast<double>(runs.size());
    return counts.at(word) < kMinRunsWithWord || (is_rare && std::ranges::any_of(word, is_digit));
  };
  std::map<NamePattern, NamedRuns> groups;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    std::erase_if(all[i], is_counter);
    NamedRuns& group = groups[all[i]];
    group.pattern = all[i];
    group.members.push_back(i);
    const std::string counter =
        runs[i]->commit.empty() ? counter_of(runs[i]->name, all[i]) : runs[i]->commit;
    if (!counter.empty()) group.counters.insert(counter);
    group.folder = words_of_name(folder_of(runs[i]->name));
    std::erase_if(group.folder, [&](const std::string& word) { return !all[i].contains(word); });
    group.figures.push_back(runs[i]->summary.figures.begin()->second.value);
  }
  std::vector<NamedRuns> largest_first;
  largest_first.reserve(groups.size());
  for (auto& entry : groups) largest_first.push_back(std::move(entry.second));
  std::ranges::stable_sort(largest_first, std::greater(),
                           [](const NamedRuns& group) { return group.members.size(); });
  return largest_first;
}

}  // namespace

NamePattern words_of_name(const std::string& name) {
  static const RE2 date(R"((19|20)\d\d(-\d\d){1,2}|(19|20)\d{6})");
  static const RE2 word(R"(([[:alnum:]]*[[:alpha:]][[:alnum:]]*)([-_=]\d+\b|[-_=]\d+_)?)",
                        RE2::Latin1);
  std::string text = name;
  RE2::GlobalReplace(&text, date, "");
  NamePattern words;
  std::string found;
  std::string number;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, word, &found, &number);) {
    words.insert(found);
    if (number.ends_with('_')) number.pop_back();
    words.insert(found + number);
  }
  return words;
}

std::vector<NamePattern> name_patterns(const std::vector<const StoredRun*>& runs) {
  std::vector<NamePattern> patterns(runs.size());
  std::vector<NamedRuns> workloads;
  for (NamedRuns& group : group_by_words(runs)) {
    const NamedRuns* same = nullptr;
    for (const NamedRuns& known : workloads) {
      const bool is_nearer = same == nullptr || pattern_distance(known.pattern, group.pattern) <
                                                    pattern_distance(same->pattern, group.pattern);
      if (is_nearer &&
          (group.members.size() < kMinRunsWithWord || !are_two_workloads(known, group))) {
        same = &known;
      }
    }
    for (const std::size_t i : group.members) {
      patterns[i] = (same == nullptr ? group : *same).pattern;
    }
    if (same == nullptr) workloads.push_back(std::move(group));
  }
  return patterns;
}

std::size_t pattern_distance(const NamePattern& a, const NamePattern& b) {
  const auto shared =
      std::ranges::count_if(a, [&](const std::string& word) { return b.contains(word); });
  return a.size() + b.size() - 2 * static_cast<std::size_t>(shared);
}

}  // namespace laptime
