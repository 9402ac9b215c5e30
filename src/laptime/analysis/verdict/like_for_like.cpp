#include "laptime/analysis/verdict/like_for_like.h"

#include <cmath>
#include <numeric>
#include <set>

#include "laptime/analysis/verdict/kind_noise.h"
#include "laptime/analysis/verdict/kind_verdict.h"
#include "laptime/analysis/verdict/noise.h"

namespace laptime {
namespace {

/// What a family has of one run's steps.
struct FamilyShare {
  double steps = 0;  ///< As a share.
  double time = 0;   ///< Of one of its steps.
  std::optional<std::int64_t> period;
};

std::map<std::string, FamilyShare> family_shares(const StepKinds& kinds) {
  std::map<std::string, FamilyShare> shares;
  const double steps = kinds.steps();
  for (const GroupTimes& group : kinds.groups) {
    FamilyShare& share = shares[group.kind.family];
    share.steps += group.steps / steps;
    share.time += group.steps / steps * group.time;
    share.period = group.kind.period;
  }
  for (auto& [family, share] : shares) share.time /= share.steps;
  return shares;
}

/// The kinds of a run in which some group has a weight.
struct WeightedKinds {
  explicit WeightedKinds(const GroupSum& sum) {
    const StepKinds& kinds = *sum.kinds;
    for (std::size_t i = 0; i < sum.weights.size(); ++i) {
      if (sum.weights[i] > 0) names.insert(kinds.groups[i].kind.name);
    }
    const double all = std::max(kinds.steps() * kinds.mean_step(), 1.0);
    for (const GroupTimes& group : kinds.groups) {
      if (!names.contains(group.kind.name)) continue;
      steps += group.steps;
      share += group.steps * group.time / all;
    }
  }

  std::set<std::string> names;
  double steps = 0;
  double share = 0;  ///< Of the run's time.
};

/// A period needs three slow steps. Returns whether `other` may have fewer of a kind of `run`'s,
/// which then lie among its other steps.
bool may_hide_periodic_work(const StepKinds& run, const StepKinds& other) {
  const std::optional<GroupTimes> plain = run.plain();
  double spike = 0;
  for (const GroupTimes& group : other.groups) {
    spike = std::max(spike, std::ranges::max(group.times) - median(group.times).value());
  }
  return plain && std::ranges::any_of(run.groups, [&](const GroupTimes& group) {
           const bool is_by_length = !group.kind.name.starts_with(kPlainStep);
           return is_by_length && other.named(group.kind.name).empty() &&
                  spike > (group.time - plain->time) / 2;
         });
}

class KindJudge {
 public:
  KindJudge(KindComparison& comparison, const VerdictOptions& options)
      : result_(comparison),
        a_(comparison.a),
        b_(comparison.b),
        options_(options),
        noise_a_(a_),
        noise_b_(b_) {}

  void judge() && {
    add_rows();
    const LikeSteps all = like_steps([](const GroupTimes&) { return true; });
    if (all.share == 0) return;
    if (all.a.value > 0) result_.ratio = all.b.value / all.a.value;
    result_.compared_share = std::min(WeightedKinds(all.a).share, WeightedKinds(all.b).share);
    result_.lacks_like_prompts = a_.has_prompts() && like_steps([](const GroupTimes& group) {
                                                       return group.kind.has_prompt();
                                                     }).share == 0;
    result_.more_idle = all.more_idle;
    result_.has_device_moved = has_device_moved(all, options_);
    if (result_.serves) {
      set_judged(all.a, all.b);
    } else {
      judge_loop();
    }
  }

 private:
  /// Adds `scale` times a mean step of the compared groups of A that are `wanted`.
  void add_like_steps(auto&& wanted, double scale, LikeSteps& like) const {
    double steps = 0;
    for (const MatchedGroup& match : result_.matches) {
      if (wanted(a_.groups[match.a])) steps += a_.groups[match.a].steps;
    }
    for (const MatchedGroup& match : result_.matches) {
      const GroupTimes& group = a_.groups[match.a];
      if (!wanted(group)) continue;
      const double weight = scale * group.steps / steps;
      // Steps vary in their idle time, so where that is not compared, little noise is left.
      like.a.add(match.a, weight, group.time, !match.is_cold);
      for (const GroupPart& part : match.b) {
        like.b.add(part.group, weight * part.weight, part.time, !match.is_cold);
      }
      like.b.guess += weight * match.guess;
      like.more_idle += weight * match.more_idle;
      like.more_busy += weight * match.more_busy;
      like.ignored_idle += weight * match.ignored_idle;
    }
    like.share += steps / a_.steps();
  }

  [[nodiscard]] LikeSteps like_steps(auto&& wanted) const {
    LikeSteps like{GroupSum(a_), GroupSum(b_)};
    add_like_steps(wanted, 1, like);
    return like;
  }

  [[nodiscard]] Figure figure_of(const GroupSum& sum) const {
    Figure figure = (sum.kinds == &a_ ? noise_a_ : noise_b_).of_sum(sum.noisy, sum.guess);
    figure.value = sum.value;
    return figure;
  }

  void set_judged(const GroupSum& in_a, const GroupSum& in_b) {
    result_.judged_a = figure_of(in_a);
    result_.judged_b = figure_of(in_b);
    result_.judged_a.value -= a_.mean_step();
    result_.judged_b.value -= b_.mean_step();
  }

  /// Returns the row of these steps, and adds B's kinds to `used_in_b`.
  [[nodiscard]] KindChange compared(const std::string& name, const LikeSteps& like,
                                    std::set<std::string>& used_in_b) const {
    const Figure in_a = figure_of(like.a);
    const Figure in_b = figure_of(like.b);
    const WeightedKinds of_a(like.a);
    const WeightedKinds of_b(like.b);
    used_in_b.insert(of_b.names.begin(), of_b.names.end());
    return {.name = name,
            .a_steps = of_a.steps,
            .b_steps = of_b.steps,
            .a = in_a.value,
            .b = in_b.value,
            .verdict = verdict_on_like_steps(like, in_a, in_b, options_),
            .margin = margin_of_change(in_a, in_b),
            .weight = like.share,
            .share = std::max(of_a.share, of_b.share),
            .ignored_idle = like.ignored_idle,
            .more_idle = like.more_idle};
  }

  /// Adds a kind that is not compared. If both runs have it, their sizes are too far apart.
  void add_uncompared(const GroupTimes& kind, const StepKinds& side) {
    auto row = std::ranges::find(result_.kinds, kind.kind.name, &KindChange::name);
    if (row == result_.kinds.end() || row->verdict) {
      row = result_.kinds.insert(result_.kinds.end(), {kind.kind.name});
    }
    const bool is_of_a = &side == &a_;
    (is_of_a ? row->a_steps : row->b_steps) = kind.steps;
    (is_of_a ? row->a : row->b) = kind.time;
    row->share = std::max(row->share,
                          kind.steps * kind.time / std::max(side.steps() * side.mean_step(), 1.0));
  }

  void add_rows() {
    std::set<std::string> used_in_b;
    std::set<std::string> families;
    for (const GroupTimes& kind : a_.by_kind()) {
      const LikeSteps like =
          like_steps([&](const GroupTimes& group) { return group.kind.name == kind.kind.name; });
      if (like.share == 0) {
        add_uncompared(kind, a_);
        continue;
      }
      result_.kinds.push_back(compared(kind.kind.name, like, used_in_b));
      const std::string& family = kind.kind.family;
      if (!families.insert(family).second) continue;
      result_.families.push_back(compared(
          family, like_steps([&](const GroupTimes& group) { return group.kind.family == family; }),
          used_in_b));
    }
    for (const GroupTimes& kind : b_.by_kind()) {
      if (!used_in_b.contains(kind.kind.name)) add_uncompared(kind, b_);
    }
  }

  /// B is taken at its own mix of kinds, and at A's sizes.
  void judge_loop() {
    const std::map<std::string, FamilyShare> in_a = family_shares(a_);
    std::map<std::string, FamilyShare> in_b = family_shares(b_);
    const double guess = settle_mix(in_a, in_b);
    LikeSteps like{GroupSum(a_), GroupSum(b_)};
    for (const auto& entry : in_b) {
      const auto is_member = [&](const GroupTimes& group) {
        return group.kind.family == entry.first;
      };
      add_like_steps(is_member, entry.second.steps, like);
    }
    for (std::size_t i = 0; i < b_.groups.size(); ++i) {
      const GroupTimes& group = b_.groups[i];
      if (!in_a.contains(group.kind.family)) like.b.add(i, group.steps / b_.steps(), group.time);
    }
    like.b.guess = std::hypot(like.b.guess, guess);
    GroupSum of_a(a_);
    for (std::size_t i = 0; i < a_.groups.size(); ++i) {
      of_a.add(i, a_.groups[i].steps / a_.steps(), a_.groups[i].time,
               like.a.noisy[i] > 0 || like.a.weights[i] == 0);
    }
    set_judged(of_a, like.b);
  }

  /// Where a capture begins and ends decides how many steps of a rare kind it has. So a kind with
  /// one period in both runs gets one share. Returns the error that chance leaves in the others'.
  double settle_mix(const std::map<std::string, FamilyShare>& in_a,
                    std::map<std::string, FamilyShare>& in_b) const {
    const auto usual = std::ranges::max_element(in_b, {}, [](const auto& entry) {
      return std::pair(entry.first == kPlainStep, entry.second.steps);
    });
    double variance = 0;
    for (auto& [family, own] : in_b) {
      const auto other = in_a.find(family);
      if (family == usual->first || other == in_a.end()) continue;
      const double more = own.steps - other->second.steps;
      if (own.period && own.period == other->second.period) {
        own.steps -= more;
        usual->second.steps += more;
      } else if (!own.period || !other->second.period) {
        const double share = std::midpoint(own.steps, other->second.steps);
        const double by_chance = share * (1 - share) * (1 / a_.steps() + 1 / b_.steps());
        variance += std::min(by_chance, more * more) * std::pow(own.time - usual->second.time, 2);
      }
    }
    return std::sqrt(variance);
  }

  KindComparison& result_;
  const StepKinds& a_;
  const StepKinds& b_;
  const VerdictOptions& options_;
  KindNoise noise_a_;
  KindNoise noise_b_;
};

}  // namespace

std::optional<KindComparison> compare_kinds(const StepKinds& a, const StepKinds& b,
                                            const VerdictOptions& options) {
  const bool is_one_each = a.groups.size() == 1 && b.groups.size() == 1;
  if (!a.is_known || !b.is_known || a.groups.empty() || b.groups.empty() || a.serves != b.serves ||
      (is_one_each && !a.serves)) {
    return std::nullopt;
  }
  if (may_hide_periodic_work(a, b) || may_hide_periodic_work(b, a)) return std::nullopt;
  KindComparison comparison{match_kinds(a, b), a.serves};
  const bool is_plain = comparison.a.groups.size() == 1 && comparison.b.groups.size() == 1 &&
                        comparison.a.groups[0].size == 0;
  const bool has_other_usual_step = a.named(kPlainStep).empty() != b.named(kPlainStep).empty();
  if (!a.serves && (is_plain || comparison.matches.empty() || has_other_usual_step)) {
    return std::nullopt;
  }
  KindJudge(comparison, options).judge();
  return comparison;
}

}  // namespace laptime
