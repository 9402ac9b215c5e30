// Runs that state different work are never in one series. Others may still differ in their machine,
// their settings, their ledger or the pattern of their names; each such variant is a series by
// itself if it ran beside the others, as two machines in one CI do. But a variant that took over
// from another goes on with its series, since a new GPU or a commit that changes the precision is
// just what a history should show.
#include "laptime/compare/history/series.h"

#include <set>
#include <utility>

#include "laptime/base/text.h"
#include "laptime/compare/history/name_patterns.h"
#include "laptime/compare/history/setup.h"

namespace laptime {
namespace {

// A setting whose values are each in a smaller share of the runs is a counter or an id.
constexpr double kMinShareWithLabel = 0.1;
// A change that is later undone takes two turns.
constexpr std::size_t kMinTurnsSideBySide = 4;
// The last commit on an old machine is often run on the new one too.
constexpr std::size_t kMinCommitsSideBySide = 2;
// Shares of their calls that two ledgers have in common. One program at two commits has most lines.
// With another batch it still has its operations, and compiled it still has its matrix products.
constexpr double kMinLikenessOfVariant = 0.6;
constexpr double kMinLikenessOfOperations = 0.5;
constexpr double kMinLikenessOfLines = 0.05;

using Labels = std::map<std::string, std::string>;

struct Variant {
  Labels labels;
  NamePattern pattern;
  std::vector<std::size_t> members;  // in order
};

bool is_of_workload(const std::string& name, const Fact& fact, const Run& run) {
  // A commit may change what a trace or a log shows of the work.
  const bool is_shown = run.basis != Basis::kResult && (name == "work" || name == "precision");
  return (is_work(fact.role) && !is_shown && name != "timed") || fact.role == FactRole::kLoad;
}

bool are_one_workload(const Run& a, const Run& b) {
  const bool names_row = a.format != "table" && !a.serves;
  if (a.basis != b.basis || a.item != b.item || (names_row && a.name != b.name)) return false;
  return workload_differences(a, b).empty();
}

/// Returns the share of their calls that two ledgers have in common, by this identity of lines.
double likeness(const StoredRun& a, const StoredRun& b, std::uint64_t StoredLine::*identity) {
  std::map<std::uint64_t, std::array<double, 2>> calls;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const StoredLine& line : (side == 0 ? a : b).lines) {
      if (line.category != Category::kIdle) calls[line.*identity][side] += line.calls;
    }
  }
  double shared = 0;
  double either = 0;
  for (const auto& entry : calls) {
    shared += std::ranges::min(entry.second);
    either += std::ranges::max(entry.second);
  }
  return either > 0 ? shared / either : 1;
}

bool may_be_one_program(const StoredRun& a, const StoredRun& b) {
  if (!a.is_traced || !b.is_traced) return true;
  const std::string command = a.summary.text("command");
  return (!command.empty() && command == b.summary.text("command")) ||
         likeness(a, b, &StoredLine::id) >= kMinLikenessOfLines ||
         likeness(a, b, &StoredLine::operation) >= kMinLikenessOfOperations;
}

Labels setup_labels(const StoredRun& run) {
  Labels labels;
  for (const auto& [name, fact] : run.summary.facts) {
    const std::optional<SetupKind> kind = setup_kind(name, fact, run);
    // A fleet's machines get new drivers and packages one by one, and stay one testbed.
    const bool counts = kind && kind != SetupKind::kDriver && kind != SetupKind::kVersion;
    if ((counts && fact.value != "unset") || name == "precision") labels[name] = fact.value;
  }
  return labels;
}

/// Leaves out the settings that are new in almost every run, such as a build's number.
std::vector<Labels> labels_of(const RunSeries& runs) {
  std::vector<Labels> all;
  std::map<std::string, std::set<std::string>> values;
  for (const StoredRun* run : runs) {
    for (const auto& [name, value] : all.emplace_back(setup_labels(*run))) {
      values[name].insert(value);
    }
  }
  const auto is_counter = [&](const auto& label) {
    const auto count = static_cast<double>(values.at(label.first).size());
    return label.first != "device" &&
           count > std::max(1 / kMinShareWithLabel,
                            kMinShareWithLabel * static_cast<double>(runs.size()));
  };
  for (Labels& labels : all) std::erase_if(labels, is_counter);
  return all;
}

std::size_t count_differences(const Labels& a, const Labels& b) {
  const auto lacked = [](const Labels& own, const Labels& other) {
    return std::ranges::count_if(
        own, [&](const auto& label) { return value_in(other, label.first) != label.second; });
  };
  return static_cast<std::size_t>(lacked(a, b) + lacked(b, a));
}

/// Splits the runs of one workload.
class SeriesSplitter {
 public:
  explicit SeriesSplitter(const RunSeries& runs) : runs_(runs) {}

  std::vector<RunSeries> split() && {
    for (Variant& variant : variants()) add(std::move(variant));
    std::vector<RunSeries> all;
    for (const Variant& one : series_) {
      RunSeries& runs = all.emplace_back();
      for (const std::size_t member : one.members) runs.push_back(runs_[member]);
    }
    return all;
  }

 private:
  [[nodiscard]] std::vector<Variant> variants() const {
    // Shapes that vary from run to run would make a variant of each, and each a longer search.
    constexpr std::size_t kMaxVariantsSearched = 32;
    const std::vector<Labels> labels = labels_of(runs_);
    const std::vector<NamePattern> patterns = name_patterns(runs_);
    std::vector<Variant> all;
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      std::size_t searched = 0;
      const auto same = std::find_if(all.rbegin(), all.rend(), [&](const Variant& known) {
        return known.labels == labels[i] && known.pattern == patterns[i] &&
               ++searched <= kMaxVariantsSearched &&
               likeness(*runs_[known.members.back()], *runs_[i], &StoredLine::id) >=
                   kMinLikenessOfVariant;
      });
      if (same == all.rend()) {
        all.push_back({labels[i], patterns[i], {i}});
      } else {
        same->members.push_back(i);
      }
    }
    return all;
  }

  [[nodiscard]] bool ran_side_by_side(const Variant& a, const Variant& b) const {
    std::map<std::size_t, bool> is_of_b;
    std::set<std::string> commits;
    std::set<std::string> shared;
    for (const std::size_t i : a.members) {
      is_of_b[i] = false;
      if (!runs_[i]->commit.empty()) commits.insert(runs_[i]->commit);
    }
    for (const std::size_t i : b.members) {
      is_of_b[i] = true;
      if (commits.contains(runs_[i]->commit)) shared.insert(runs_[i]->commit);
    }
    std::size_t turns = 0;
    bool last = is_of_b.begin()->second;
    for (const auto& entry : is_of_b) {
      if (std::exchange(last, entry.second) != entry.second) ++turns;
    }
    return turns >= kMinTurnsSideBySide || shared.size() >= kMinCommitsSideBySide;
  }

  [[nodiscard]] bool may_follow(const Variant& series, const Variant& next) const {
    const StoredRun& last = *runs_[series.members.back()];
    const StoredRun& first = *runs_[next.members[0]];
    const bool are_named_alike = series.pattern == next.pattern;
    // Under other names, only their traces can show that they are one program on one machine.
    const bool are_shown_alike = last.is_traced && first.is_traced &&
                                 last.summary.text("device") == first.summary.text("device");
    return (are_named_alike || are_shown_alike) && may_be_one_program(last, first) &&
           !ran_side_by_side(series, next);
  }

  void add(Variant next) {
    Variant* best = nullptr;
    const auto distance = [&](const Variant& one) {
      return static_cast<double>(count_differences(one.labels, next.labels)) -
             likeness(*runs_[one.members.back()], *runs_[next.members[0]], &StoredLine::operation);
    };
    for (Variant& one : series_) {
      if (may_follow(one, next) && (best == nullptr || distance(one) < distance(*best))) {
        best = &one;
      }
    }
    if (best == nullptr) {
      series_.push_back(std::move(next));
      return;
    }
    if (next.members.back() > best->members.back()) {
      best->labels = next.labels;
      best->pattern = next.pattern;
    }
    best->members.insert(best->members.end(), next.members.begin(), next.members.end());
    std::ranges::sort(best->members);
  }

  const RunSeries& runs_;
  std::vector<Variant> series_;  // each has the labels of its last run
};

/// Returns all that could tell a series from another, by its last run.
Labels description_of(const RunSeries& series) {
  const StoredRun& last = *series.back();
  Labels labels = labels_of(series).back();
  for (const auto& [name, fact] : last.summary.facts) {
    if (is_of_workload(name, fact, last.summary) && !fact.amount) labels[name] = fact.value;
  }
  const bool names_row =
      last.summary.format != "table" && !last.summary.serves && !last.summary.name.empty();
  if (names_row) labels["workload"] = last.summary.name;
  labels["timed by"] = name_of(last.summary.basis);
  return labels;
}

}  // namespace

std::vector<std::string> workload_differences(const Run& a, const Run& b) {
  std::vector<std::string> names;
  for (const auto& [name, fact] : a.facts) {
    if (is_of_workload(name, fact, a) && b.facts.contains(name) &&
        !is_same(fact, b.facts.at(name))) {
      names.push_back(name);
    }
  }
  return names;
}

std::vector<RunSeries> split_into_series(const RunSeries& runs) {
  std::vector<RunSeries> workloads;
  for (const StoredRun* run : runs) {
    auto same = std::ranges::find_if(workloads, [&](const RunSeries& known) {
      return are_one_workload(known[0]->summary, run->summary) &&
             are_one_workload(known.back()->summary, run->summary);
    });
    if (same == workloads.end()) same = workloads.emplace(same);
    same->push_back(run);
  }
  std::vector<RunSeries> all;
  for (const RunSeries& workload : workloads) {
    std::ranges::move(SeriesSplitter(workload).split(), std::back_inserter(all));
  }
  return all;
}

std::vector<std::string> name_series(const std::vector<RunSeries>& all) {
  if (all.size() < 2) return std::vector<std::string>(all.size());
  std::vector<Labels> descriptions;
  descriptions.reserve(all.size());
  for (const RunSeries& series : all) descriptions.push_back(description_of(series));
  std::vector<std::string> names;
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::vector<std::string> parts;
    for (const auto& label : descriptions[i]) {
      const auto& [name, value] = label;
      const auto is_shared = [&](const Labels& other) {
        return value_in(other, label.first) == label.second;
      };
      if (std::ranges::all_of(descriptions, is_shared)) continue;
      const bool speaks_alone =
          name == "workload" || name == "device" || name == "model" || name == "command";
      parts.insert(speaks_alone ? parts.begin() : parts.end(),
                   speaks_alone ? value : join({name, value}, " "));
    }
    names.push_back(join(parts, ", "));
  }
  const std::vector<std::string> by_facts = names;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!by_facts[i].empty() && std::ranges::count(by_facts, by_facts[i]) == 1) continue;
    names[i] += (names[i].empty() ? "from " : ", from ") + all[i][0]->name;
  }
  return names;
}

std::vector<std::size_t> series_like(const StoredRun& run, const std::vector<RunSeries>& all) {
  const NamePattern own_words = words_of_name(run.name);
  // The same machine comes first, then the same program, the same settings and a like name.
  std::map<std::tuple<bool, bool, std::size_t, std::ptrdiff_t, bool>, std::vector<std::size_t>>
      by_distance;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const StoredRun& last = *all[i].back();
    const bool is_timed_alike = last.summary.basis == run.summary.basis;
    Run retimed = run.summary;
    // A trace can be set against a log, and a record's log against a saved profile.
    if (retimed.steps && last.summary.steps) retimed.basis = last.summary.basis;
    if (!are_one_workload(last.summary, retimed) ||
        (all.size() > 1 && !may_be_one_program(last, run))) {
      continue;
    }
    const Labels labels = labels_of(all[i]).back();
    const NamePattern pattern = name_patterns(all[i]).back();
    const auto shared_words = std::ranges::count_if(
        pattern, [&](const std::string& word) { return own_words.contains(word); });
    const NamePattern of_folder = words_of_name(folder_of(last.name));
    const bool lacks_word = std::ranges::any_of(pattern, [&](const std::string& word) {
      return !own_words.contains(word) && !of_folder.contains(word);
    });
    const bool is_same_program = likeness(last, run, &StoredLine::id) >= kMinLikenessOfVariant;
    by_distance[{last.summary.text("device") != run.summary.text("device"),
                 !is_same_program || !is_timed_alike, count_differences(labels, setup_labels(run)),
                 -shared_words, lacks_word}]
        .push_back(i);
  }
  if (by_distance.empty()) return {};
  return by_distance.begin()->second;
}

}  // namespace laptime
