#include "laptime/analysis/verdict/kind_matching.h"

#include <cmath>
#include <functional>
#include <set>

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

// A server's step is compared with none whose size is further off than this factor.
constexpr double kMaxSizeFactor = 1.5;
// Between two sizes on either side, which bound its time, this factor is enough.
constexpr double kMaxFactorBetweenSizes = 3;
// A smaller step that takes this many times as long is slower, however far off its size is.
constexpr double kMinSlowerSmallStep = 1.25;
// Graphs of one batch size share this much of their kernels and grids, even if a few have changed.
constexpr double kMinSharedKernels = 0.5;
// The same program's launches differ by up to this share, as its shapes choose other kernels.
constexpr double kSameLaunches = 0.1;
// A stretch may be off by half, which is about two standard errors.
constexpr double kErrorOfStretch = 0.25;

using GroupList = std::vector<const GroupTimes*>;

enum class Pairing : std::uint8_t { kWhole, kByBatch, kBySize, kByKernels, kInOrder };

GroupList groups_of(const StepKinds& kinds, const std::string& family) {
  GroupList found = kinds.named(family);
  std::erase_if(found, [&](const GroupTimes* group) { return group->kind.family != family; });
  std::ranges::stable_sort(found, {},
                           [](auto* group) { return std::pair(group->size, group->time); });
  return found;
}

void pool_family(const std::string& family, StepKinds& kinds) {
  const GroupList members = groups_of(kinds, family);
  GroupTimes all = pooled(members);
  if (members.front()->kind.name != members.back()->kind.name) all.kind.name = family;
  all.size = 0;
  std::ranges::fill(all.sizes, 0);
  std::erase_if(kinds.groups, [&](const GroupTimes& group) { return group.kind.family == family; });
  kinds.groups.push_back(std::move(all));
  sort_groups(kinds.groups);
}

/// Returns whether a server's annotations gave the kinds.
bool is_stated(const StepKinds& kinds) {
  return std::ranges::any_of(kinds.groups, [](const GroupTimes& group) {
    return group.kind.unit == kTokensUnit || group.kind.unit == kRequestsUnit;
  });
}

/// Returns whether all of one run's prompts ran alone, and all of the other's with decodes.
bool has_other_prompts(const StepKinds& alone, const StepKinds& mixed) {
  return !alone.named(kPrefill).empty() && alone.named(kMixed).empty() &&
         mixed.named(kPrefill).empty();
}

/// Makes every step that has a prompt a prefill, as it is without annotations.
void count_mixed_as_prefill(StepKinds& kinds) {
  for (GroupTimes& group : kinds.groups) {
    if (group.kind.family == kMixed) group.kind.name = group.kind.family = kPrefill;
  }
  sort_groups(kinds.groups);
}

double shared_kernels(const GroupTimes& a, const GroupTimes& b) {
  std::vector<std::uint32_t> shared;
  std::ranges::set_intersection(a.kind.fingerprint, b.kind.fingerprint, std::back_inserter(shared));
  const std::size_t all = a.kind.fingerprint.size() + b.kind.fingerprint.size() - shared.size();
  return static_cast<double>(shared.size()) / static_cast<double>(std::max<std::size_t>(all, 1));
}

std::vector<double> of_all_steps(const GroupList& groups, std::vector<double> GroupTimes::*list) {
  std::vector<double> all;
  for (const GroupTimes* group : groups) std::ranges::copy(group->*list, std::back_inserter(all));
  return all;
}

/// The sizes of a loop's steps are its own choice, unless chance explains their difference.
bool sizes_differ(const GroupList& a, const GroupList& b) {
  const std::vector<double> in_a = of_all_steps(a, &GroupTimes::sizes);
  const std::vector<double> in_b = of_all_steps(b, &GroupTimes::sizes);
  const std::optional<double> margin = welch_margin(in_a, in_b);
  return margin && std::abs(mean(in_b).value() - mean(in_a).value()) > *margin;
}

Pairing choose_pairing(const GroupList& a, const GroupList& b, bool serve) {
  const std::string& unit = a[0]->kind.unit;
  const auto has_unit = [&](const GroupTimes* group) {
    return group->kind.unit == unit && group->size > 0;
  };
  if (std::ranges::all_of(a, has_unit) && std::ranges::all_of(b, has_unit)) {
    if (unit == kRequestsUnit) return Pairing::kByBatch;
    return serve || !sizes_differ(a, b) ? Pairing::kBySize : Pairing::kWhole;
  }
  const auto is_one_kind = [](const GroupList& groups) {
    return std::ranges::all_of(groups,
                               [&](auto* one) { return one->kind.name == groups[0]->kind.name; });
  };
  const auto is_free = [&](const GroupList& groups) {
    return groups.size() > 1 && is_one_kind(groups);
  };
  if ((is_one_kind(a) && is_one_kind(b)) || is_free(a) || is_free(b)) return Pairing::kWhole;
  for (const GroupTimes* in_a : a) {
    for (const GroupTimes* in_b : b) {
      if (shared_kernels(*in_a, *in_b) >= kMinSharedKernels) return Pairing::kByKernels;
    }
  }
  // Another vendor's graphs have no kernel in common.
  return a.size() == b.size() ? Pairing::kInOrder : Pairing::kWhole;
}

double stretched_time(const GroupTimes& group, const Stretch& stretch) {
  double time = group.time;
  for (const Line& line : group.ledger.lines) {
    time += (stretch.of(line.key.category) - 1) * to_double(line.time);
  }
  return time;
}

class FamilyMatcher {
 public:
  FamilyMatcher(const std::string& family, KindMatching& matching)
      : matching_(matching), a_(groups_of(matching.a, family)), b_(groups_of(matching.b, family)) {}

  void match(Pairing pairing) {
    if (pairing == Pairing::kByKernels) {
      match_by_kernels();
      return;
    }
    for (std::size_t i = 0; i < a_.size(); ++i) {
      if (pairing == Pairing::kByBatch) {
        match_batch(*a_[i]);
      } else if (pairing == Pairing::kBySize) {
        match_size(*a_[i]);
      } else {
        add(*a_[i], {{b_[i], 1}}, {});
      }
    }
  }

 private:
  using Parts = std::vector<std::pair<const GroupTimes*, double>>;

  static double mean_of(const Parts& parts, auto&& amount) {
    double sum = 0;
    for (const auto& [group, weight] : parts) sum += weight * std::invoke(amount, *group);
    return sum;
  }

  void add(const GroupTimes& a, const Parts& parts, Stretch stretch) {
    const double attention = mean_of(parts, &GroupTimes::attention);
    if (a.attention > 0 && attention > 0) stretch.attention = a.attention / attention;
    MatchedGroup match{index_in(matching_.a, a)};
    match.guess = kErrorOfStretch * std::abs(mean_of(parts, [&](const GroupTimes& group) {
                    return stretched_time(group, stretch) - group.time;
                  }));
    const bool is_cold =
        a.is_cold || std::ranges::any_of(parts, [](auto& part) { return part.first->is_cold; });
    const double idle = mean_of(parts, &GroupTimes::idle);
    if (is_cold && idle > 0) {
      match.is_cold = true;
      stretch.idle = a.idle() / idle;
      match.ignored_idle = idle * (1 - stretch.idle);
    } else if (std::abs(mean_of(parts, &GroupTimes::launches) - a.launches) <=
               kSameLaunches * a.launches) {
      match.more_idle = idle - a.idle();
    }
    for (const auto& [group, weight] : parts) {
      match.b.push_back(
          {index_in(matching_.b, *group), weight, stretch, stretched_time(*group, stretch)});
    }
    match.more_busy = match.b_time() - stretch.idle * idle - (a.time - a.idle());
    matching_.matches.push_back(std::move(match));
  }

  static std::size_t index_in(const StepKinds& kinds, const GroupTimes& group) {
    return static_cast<std::size_t>(&group - kinds.groups.data());
  }

  /// Batches that run the same graph differ only in their attention.
  void match_batch(const GroupTimes& a) {
    const auto graph = [](const GroupTimes& group) {
      return captured_size(std::llround(group.size));
    };
    const bool has_equal = std::ranges::count(b_, a.size, &GroupTimes::size) > 0;
    Parts parts;
    double steps = 0;
    for (const GroupTimes* b : b_) {
      if (has_equal ? b->size != a.size : graph(*b) != graph(a)) continue;
      parts.emplace_back(b, b->steps);
      steps += b->steps;
    }
    if (parts.empty()) return;
    for (auto& part : parts) part.second /= steps;
    add(a, parts, {.attention = has_equal ? 1 : a.size / mean_of(parts, &GroupTimes::size)});
  }

  void match_size(const GroupTimes& a) {
    const bool serves = matching_.a.serves;
    const auto factor = [&](const GroupTimes* b) {
      return std::max(a.size / b->size, b->size / a.size);
    };
    const GroupTimes* nearest = std::ranges::min(b_, {}, factor);
    const auto above = std::ranges::lower_bound(b_, a.size, {}, &GroupTimes::size);
    if (nearest->size != a.size && above != b_.begin() && above != b_.end()) {
      if (serves && factor(nearest) > kMaxFactorBetweenSizes) return;
      const GroupTimes* below = *(above - 1);
      const double weight = (a.size - below->size) / ((*above)->size - below->size);
      add(a, {{below, 1 - weight}, {*above, weight}}, {});
    } else if (!serves || factor(nearest) <= kMaxSizeFactor) {
      const double stretch = stretch_to(*nearest, a.size);
      add(a, {{nearest, 1}}, {stretch, stretch});
    } else if (nearest->size < a.size && nearest->time > kMinSlowerSmallStep * a.time) {
      add(a, {{nearest, 1}}, {});
    }
  }

  /// Work goes in proportion to its size, unless B's own steps show that their time moves less.
  [[nodiscard]] double stretch_to(const GroupTimes& group, double size) const {
    const double in_proportion = size / group.size;
    const double work = group.time - group.idle();
    const std::optional<FittedLine> line =
        fit_line(of_all_steps(b_, &GroupTimes::sizes), of_all_steps(b_, &GroupTimes::times));
    if (b_.size() == 1 || !line || work <= 0) return in_proportion;
    const double fitted = 1 + line->slope * (size - group.size) / work;
    return std::clamp(fitted, std::min(in_proportion, 1.0), std::max(in_proportion, 1.0));
  }

  void match_by_kernels() {
    std::vector<std::tuple<double, std::size_t, std::size_t>> pairs;
    for (std::size_t i = 0; i < a_.size(); ++i) {
      for (std::size_t k = 0; k < b_.size(); ++k) {
        const double shared = shared_kernels(*a_[i], *b_[k]);
        if (shared >= kMinSharedKernels) pairs.emplace_back(-shared, i, k);
      }
    }
    std::ranges::sort(pairs);
    // Several of a marked run's batch sizes may share one graph, and so one kind of an unmarked
    // run.
    std::set<std::size_t> taken_a;
    std::map<std::size_t, double> taken_b;
    for (const auto& [closeness, i, k] : pairs) {
      if (taken_a.contains(i) || taken_b.try_emplace(k, closeness).first->second != closeness) {
        continue;
      }
      taken_a.insert(i);
      add(*a_[i], {{b_[k], 1}}, {});
    }
  }

  KindMatching& matching_;
  GroupList a_;  // by size, or else by time
  GroupList b_;
};

}  // namespace

double MatchedGroup::b_time() const {
  double time = 0;
  for (const GroupPart& part : b) time += part.weight * part.time;
  return time;
}

KindMatching match_kinds(const StepKinds& a, const StepKinds& b) {
  KindMatching matching{a, b};
  if (is_stated(a) != is_stated(b) || has_other_prompts(a, b) || has_other_prompts(b, a)) {
    count_mixed_as_prefill(matching.a);
    count_mixed_as_prefill(matching.b);
  }
  std::set<std::string> families;
  for (const GroupTimes& group : matching.a.groups) families.insert(group.kind.family);
  std::map<std::string, Pairing> pairings;
  for (const std::string& family : families) {
    const GroupList in_b = groups_of(matching.b, family);
    if (in_b.empty()) continue;
    pairings[family] = choose_pairing(groups_of(matching.a, family), in_b, a.serves && b.serves);
    if (pairings[family] == Pairing::kWhole) {
      pool_family(family, matching.a);
      pool_family(family, matching.b);
    }
  }
  for (const auto& [family, pairing] : pairings) FamilyMatcher(family, matching).match(pairing);
  std::ranges::sort(matching.matches, {}, &MatchedGroup::a);
  return matching;
}

}  // namespace laptime
