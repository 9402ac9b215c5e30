// Which results are of like work.
#include <fmt/format.h>

#include <functional>
#include <set>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/compare/ranking.h"

namespace laptime {
namespace {

bool conflicts(const Run& a, const Run& b, const RankingOptions& options) {
  return std::ranges::any_of(a.facts, [&](const auto& entry) {
    return is_work(entry.second.role) && differ_in(entry.first, a, b) &&
           !options.allows(entry.first, entry.second.role);
  });
}

using Members = std::vector<std::size_t>;

/// A result that does not state its work joins others only if it could belong to no third.
class Grouper {
 public:
  Grouper(const std::vector<Run>& results, const RankingOptions& options)
      : results_(results), options_(options) {}

  std::vector<Members> groups() && {
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (results_[i].passed()) place(i, true);
    }
    join_plain_matches();
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (!results_[i].passed()) place(i, false);  // it has no ratio to get wrong
    }
    for (Members& members : groups_) std::ranges::sort(members);
    std::ranges::sort(groups_);
    return std::move(groups_);
  }

 private:
  [[nodiscard]] std::vector<std::string> stated(std::size_t i) const {
    std::vector<std::string> names;
    for (const auto& [name, field] : results_[i].facts) {
      if (is_work(field.role) && !options_.allows(name, field.role)) names.push_back(name);
    }
    return names;
  }

  [[nodiscard]] bool fit(const Members& a, const Members& b) const {
    return std::ranges::none_of(a, [&](std::size_t i) {
      return std::ranges::any_of(
          b, [&](std::size_t j) { return conflicts(results_[i], results_[j], options_); });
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

  const std::vector<Run>& results_;
  const RankingOptions& options_;
  std::vector<Members> groups_;
};

/// The fields that it has and that differ among `results`, in the order of their roles.
std::string distinctions(const Run& own, const std::vector<const Run*>& results,
                         const std::function<bool(const std::string&, const Fact&)>& counts) {
  std::multimap<FactRole, std::string> parts;
  for (const auto& entry : own.facts) {
    if (counts(entry.first, entry.second) && std::ranges::any_of(results, [&](const Run* other) {
          return differ_in(entry.first, own, *other);
        })) {
      parts.emplace(entry.second.role, field_text(entry.first, entry.second));
    }
  }
  std::vector<std::string> texts;
  for (const auto& part : parts) texts.push_back(part.second);
  return join(texts, ", ");
}

void describe_members(Ranking& ranking, const RunGroup& group) {
  std::vector<const Run*> members;
  members.reserve(group.members.size());
  for (const std::size_t i : group.members) members.push_back(&ranking.entries[i].result);
  const bool one_sweep = std::ranges::all_of(
      members, [&](const Run* result) { return result->sweep == members[0]->sweep; });
  std::map<std::string, int> named;
  for (const std::size_t i : group.members) {
    Contender& entry = ranking.entries[i];
    entry.setup = distinctions(entry.result, members, [&](auto&, const Fact& field) {
      return !field.in_name && !(field.follows && one_sweep) && field.role != FactRole::kDevices &&
             field.value != "unset";
    });
    if (const int count = ++named[entry.result.name]; count > 1) {
      entry.result.name += fmt::format(" ({})", count);
    }
  }
}

void name_groups(Ranking& ranking, const RankingOptions& options) {
  std::vector<const Run*> firsts;
  firsts.reserve(ranking.groups.size());
  for (const RunGroup& group : ranking.groups) {
    firsts.push_back(&ranking.entries[group.baseline].result);
  }
  for (RunGroup& group : ranking.groups) {
    const Run& own = ranking.entries[group.baseline].result;
    const auto of_work = [&](const std::string& name, const Fact& field) {
      return is_work(field.role) && !options.allows(name, field.role);
    };
    group.name = distinctions(own, firsts, [&](const std::string& name, const Fact& field) {
      return name != "timed" && of_work(name, field);
    });
    if (group.name.empty()) group.name = distinctions(own, firsts, of_work);
    if (group.name.empty() && firsts.size() > 1) group.name = "unknown";
  }
}

}  // namespace

std::string field_text(const std::string& name, const Fact& field) {
  const bool speaks = field.role != FactRole::kSetting && field.role != FactRole::kLoad &&
                      field.role != FactRole::kShortcut && !parse_number<double>(field.value) &&
                      field.value != "unset";
  if (field.role == FactRole::kSetting) return name + "=" + field.value;
  return speaks ? field.value : name + " " + field.value;
}

bool differ_in(const std::string& name, const Run& a, const Run& b) {
  const auto in_a = a.facts.find(name);
  const auto in_b = b.facts.find(name);
  if (in_a == a.facts.end() || in_b == b.facts.end() || is_same(in_a->second, in_b->second)) {
    return false;
  }
  if (name != "work" && name != "global_batch") return true;
  // More devices that each do as much are weak scaling, which efficiency allows for.
  const auto share_of = [&](const Run& result, const Fact& field) {
    const double whole = field.amount.value_or(result.number(name).value_or(0));
    return Fact{.amount = whole / result.number("devices").value_or(1),
                .tolerance = field.tolerance};
  };
  return !a.number("devices") || !b.number("devices") ||
         !is_same(share_of(a, in_a->second), share_of(b, in_b->second));
}

void group_entries(Ranking& ranking, const RankingOptions& options) {
  std::vector<Run> results;
  results.reserve(ranking.entries.size());
  for (const Contender& entry : ranking.entries) results.push_back(entry.result);
  const std::vector<std::size_t> wanted = options.baseline
                                              ? labelled(results, *options.baseline, "--baseline")
                                              : std::vector<std::size_t>{};
  if (!wanted.empty()) ranking.baseline = wanted[0];
  std::vector<RunGroup>& groups = ranking.groups;
  for (Members& members : Grouper(results, options).groups()) {
    for (const std::size_t i : members) ranking.entries[i].group = groups.size();
    groups.push_back({.members = std::move(members)});
  }
  for (RunGroup& group : groups) {
    std::vector<Run*> members;
    for (const std::size_t i : group.members) members.push_back(&ranking.entries[i].result);
    find_suspects(members, options);
    group.baseline = *std::ranges::max_element(group.members, {}, [&](std::size_t i) {
      const bool has_figure = options.metric ? results[i].value(*options.metric).has_value()
                                             : !results[i].figures.empty();
      return std::tuple(has_figure, std::ranges::binary_search(wanted, i),
                        ranking.entries[i].result.valid());
    });
    describe_members(ranking, group);
  }
  name_groups(ranking, options);
}

}  // namespace laptime
