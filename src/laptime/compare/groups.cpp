#include "laptime/compare/groups.h"

#include <fmt/format.h>

#include <functional>
#include <set>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/compare/suspects.h"

namespace laptime {
namespace {

bool conflicts(const Run& a, const Run& b, const CompareOptions& options) {
  return std::ranges::any_of(a.facts, [&](const auto& entry) {
    return is_work(entry.second.role) && differ_in(entry.first, a, b) &&
           !options.allows(entry.first, entry.second.role);
  });
}

using Members = std::vector<std::size_t>;

/// A run that does not state its work joins others only if it could belong to no third.
class Grouper {
 public:
  Grouper(const std::vector<Run>& runs, const CompareOptions& options)
      : runs_(runs), options_(options) {}

  std::vector<Members> groups() && {
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      if (runs_[i].passed()) place(i, true);
    }
    join_plain_matches();
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      if (!runs_[i].passed()) place(i, false);  // it has no ratio to get wrong
    }
    for (Members& members : groups_) std::ranges::sort(members);
    std::ranges::sort(groups_);
    return std::move(groups_);
  }

 private:
  [[nodiscard]] std::vector<std::string> stated(std::size_t i) const {
    std::vector<std::string> names;
    for (const auto& [name, fact] : runs_[i].facts) {
      if (is_work(fact.role) && !options_.allows(name, fact.role)) names.push_back(name);
    }
    return names;
  }

  [[nodiscard]] bool fit(const Members& a, const Members& b) const {
    return std::ranges::none_of(a, [&](std::size_t i) {
      return std::ranges::any_of(
          b, [&](std::size_t j) { return conflicts(runs_[i], runs_[j], options_); });
    });
  }

  void place(std::size_t i, bool stating_the_same) {
    auto group = std::ranges::find_if(groups_, [&](const Members& known) {
      return fit({i}, known) && (!stating_the_same || stated(i) == stated(known[0]));
    });
    if (group == groups_.end()) group = groups_.emplace(group);
    group->push_back(i);
  }

  /// Groups that all fit one another, and no other, become one.
  void join_plain_matches() {
    std::vector<Members> fitting(groups_.size());
    for (std::size_t a = 0; a < groups_.size(); ++a) {
      for (std::size_t b = 0; b < groups_.size(); ++b) {
        if (a == b || fit(groups_[a], groups_[b])) fitting[a].push_back(b);
      }
    }
    for (std::size_t a = 0; a < groups_.size(); ++a) {
      const std::size_t first = fitting[a][0];
      if (first == a || std::ranges::any_of(
                            fitting[a], [&](std::size_t b) { return fitting[b] != fitting[a]; })) {
        continue;
      }
      std::ranges::copy(std::exchange(groups_[a], {}), std::back_inserter(groups_[first]));
    }
    std::erase(groups_, Members{});
  }

  const std::vector<Run>& runs_;
  const CompareOptions& options_;
  std::vector<Members> groups_;
};

/// Returns the fact as it reads in a list of others: "fp8", "batch 8".
std::string fact_text(const std::string& name, const Fact& fact) {
  if (fact.role == FactRole::kSetting) return name + "=" + fact.value;
  const bool needs_name = fact.role == FactRole::kLoad || fact.role == FactRole::kShortcut ||
                          parse_number<double>(fact.value) || fact.value == "unset";
  return needs_name ? name + " " + fact.value : fact.value;
}

/// Lists the facts that `own` has and that differ among `runs`, in the order of their roles.
std::string distinctions(const Run& own, const std::vector<const Run*>& runs,
                         const std::function<bool(const std::string&, const Fact&)>& counts) {
  std::multimap<FactRole, std::string> parts;
  for (const auto& entry : own.facts) {
    if (counts(entry.first, entry.second) && std::ranges::any_of(runs, [&](const Run* other) {
          return differ_in(entry.first, own, *other);
        })) {
      parts.emplace(entry.second.role, fact_text(entry.first, entry.second));
    }
  }
  std::vector<std::string> texts;
  for (const auto& part : parts) texts.push_back(part.second);
  return join(texts, ", ");
}

void describe_members(Ranking& ranking, const RunGroup& group) {
  std::vector<const Run*> members;
  members.reserve(group.members.size());
  for (const std::size_t i : group.members) members.push_back(&ranking.entries[i].run);
  const bool one_sweep =
      std::ranges::all_of(members, [&](const Run* run) { return run->sweep == members[0]->sweep; });
  std::map<std::string, int> named;
  for (const std::size_t i : group.members) {
    RankedRun& entry = ranking.entries[i];
    entry.setup = distinctions(entry.run, members, [&](auto&, const Fact& fact) {
      return !fact.in_name && !(fact.follows && one_sweep) && fact.role != FactRole::kDevices &&
             fact.role != FactRole::kCapture && fact.value != "unset";
    });
    if (const int count = ++named[entry.run.name]; count > 1) {
      entry.run.name += fmt::format(" ({})", count);
    }
  }
}

/// Returns the first member that has a figure; before others, one that was asked for, and then one
/// that is valid.
std::size_t choose_baseline(const Ranking& ranking, const RunGroup& group,
                            const std::vector<std::size_t>& wanted) {
  const std::optional<Metric> metric = ranking.options.metric;
  return *std::ranges::max_element(group.members, {}, [&](std::size_t i) {
    const Run& run = ranking.entries[i].run;
    bool has_figure = run.steps || !run.figures.empty();
    if (metric) has_figure = run.value(*metric).has_value();
    return std::tuple(has_figure, std::ranges::binary_search(wanted, i), run.valid());
  });
}

void name_groups(Ranking& ranking, const CompareOptions& options) {
  std::vector<const Run*> firsts;
  firsts.reserve(ranking.groups.size());
  for (const RunGroup& group : ranking.groups) {
    firsts.push_back(&ranking.entries[group.baseline].run);
  }
  for (RunGroup& group : ranking.groups) {
    const Run& own = ranking.entries[group.baseline].run;
    const auto of_work = [&](const std::string& name, const Fact& fact) {
      return is_work(fact.role) && !options.allows(name, fact.role);
    };
    group.name = distinctions(own, firsts, [&](const std::string& name, const Fact& fact) {
      return name != "timed" && of_work(name, fact);
    });
    if (group.name.empty()) group.name = distinctions(own, firsts, of_work);
    if (group.name.empty() && firsts.size() > 1) group.name = "unknown";
  }
}

}  // namespace

bool differ_in(const std::string& name, const Run& a, const Run& b) {
  const auto in_a = a.facts.find(name);
  const auto in_b = b.facts.find(name);
  if (in_a == a.facts.end() || in_b == b.facts.end() || is_same(in_a->second, in_b->second)) {
    return false;
  }
  if (name != "work" && name != "global_batch") return true;
  // More devices that each do as much are weak scaling, which efficiency allows for.
  const auto share_of = [&](const Run& run, const Fact& fact) {
    const double whole = fact.amount.value_or(run.number(name).value_or(0));
    return Fact{.amount = whole / run.number("devices").value_or(1), .tolerance = fact.tolerance};
  };
  return !a.number("devices") || !b.number("devices") ||
         !is_same(share_of(a, in_a->second), share_of(b, in_b->second));
}

bool have_same_load(const Run& a, const Run& b) {
  return !differ_in("concurrency", a, b) && !differ_in("request_rate", a, b) &&
         a.number("think_time_ms") == b.number("think_time_ms");
}

void group_entries(Ranking& ranking) {
  const CompareOptions& options = ranking.options;
  std::vector<Run> runs;
  runs.reserve(ranking.entries.size());
  for (const RankedRun& entry : ranking.entries) runs.push_back(entry.run);
  std::vector<std::size_t> wanted;
  if (options.baseline) wanted = labelled(runs, *options.baseline, "--baseline");
  if (!wanted.empty()) ranking.baseline = wanted[0];
  std::vector<RunGroup>& groups = ranking.groups;
  for (Members& members : Grouper(runs, options).groups()) {
    for (const std::size_t i : members) ranking.entries[i].group = groups.size();
    groups.push_back({.members = std::move(members)});
  }
  for (RunGroup& group : groups) {
    std::vector<Run*> members;
    for (const std::size_t i : group.members) members.push_back(&ranking.entries[i].run);
    find_suspects(members, options);
    group.baseline = choose_baseline(ranking, group, wanted);
    describe_members(ranking, group);
  }
  name_groups(ranking, options);
}

}  // namespace laptime
