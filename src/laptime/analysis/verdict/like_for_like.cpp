#include "laptime/analysis/verdict/like_for_like.h"

#include <cmath>
#include <numeric>
#include <set>

#include "laptime/analysis/verdict/kind_noise.h"
#include "laptime/analysis/verdict/noise.h"

namespace laptime {
namespace {

/// A weight on the mean of each group of both runs.
struct GroupWeights {
  std::vector<double> a;
  std::vector<double> b;
  double guess = 0;
  double total = 0;  ///< The share of A's steps that the weights stand for.
  double ignored_idle = 0;
};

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

double mean_time(const StepKinds& kinds) {
  double total = 0;
  for (const GroupTimes& group : kinds.groups) total += group.steps * group.time;
  return total / kinds.steps();
}

/// The kinds of a run in which some group has a weight.
struct WeightedKinds {
  WeightedKinds(const StepKinds& kinds, const std::vector<double>& weights) {
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] > 0) names.insert(kinds.groups[i].kind.name);
    }
    const double all = std::max(kinds.steps() * mean_time(kinds), 1.0);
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
    const GroupWeights all = weights_of([](const GroupTimes&) { return true; });
    if (all.total == 0) return;
    const auto [in_a, in_b] = figures_of(all);
    if (in_a.value > 0) result_.ratio = in_b.value / in_a.value;
    result_.compared_share =
        std::min(WeightedKinds(a_, all.a).share, WeightedKinds(b_, all.b).share);
    if (result_.serves) {
      result_.judged_a = in_a;
      result_.judged_b = in_b;
    } else {
      judge_loop();
    }
    result_.judged_a.value -= mean_time(a_);
    result_.judged_b.value -= mean_time(b_);
  }

 private:
  /// Returns the weights that give one mean step of the compared groups of A that are `wanted`.
  [[nodiscard]] GroupWeights weights_of(auto&& wanted) const {
    GroupWeights weights{std::vector<double>(a_.groups.size()),
                         std::vector<double>(b_.groups.size())};
    double steps = 0;
    for (const MatchedGroup& match : result_.matches) {
      if (wanted(a_.groups[match.a])) steps += a_.groups[match.a].steps;
    }
    for (const MatchedGroup& match : result_.matches) {
      if (!wanted(a_.groups[match.a])) continue;
      const double weight = weights.a[match.a] = a_.groups[match.a].steps / steps;
      weights.guess += weight * match.guess;
      weights.ignored_idle += weight * match.ignored_idle;
      for (const GroupPart& part : match.b) {
        const double own = b_.groups[part.group].time;
        weights.b[part.group] += weight * part.weight * (own > 0 ? part.time / own : 1);
      }
    }
    weights.total = steps / a_.steps();
    return weights;
  }

  [[nodiscard]] std::pair<Figure, Figure> figures_of(const GroupWeights& weights) const {
    return {noise_a_.weighted_sum(weights.a), noise_b_.weighted_sum(weights.b, weights.guess)};
  }

  /// Returns the row of the kinds that have a weight, and adds B's to `used_in_b`.
  [[nodiscard]] KindChange compared(const std::string& name, const GroupWeights& weights,
                                    std::set<std::string>& used_in_b) const {
    const auto [in_a, in_b] = figures_of(weights);
    const WeightedKinds of_a(a_, weights.a);
    const WeightedKinds of_b(b_, weights.b);
    used_in_b.insert(of_b.names.begin(), of_b.names.end());
    return {.name = name,
            .a_steps = of_a.steps,
            .b_steps = of_b.steps,
            .a = in_a.value,
            .b = in_b.value,
            .verdict = laptime::judge(in_a, in_b, options_),
            .margin = margin_of_change(in_a, in_b),
            .weight = weights.total,
            .share = std::max(of_a.share, of_b.share),
            .ignored_idle = weights.ignored_idle};
  }

  /// Adds a kind that is not compared. If both runs have it, their sizes are too far apart.
  void add_uncompared(const GroupTimes& kind, const StepKinds& side) {
    auto row = std::ranges::find(result_.kinds, kind.kind.name, &KindChange::name);
    if (row == result_.kinds.end() || row->verdict)
      row = result_.kinds.insert(result_.kinds.end(), {kind.kind.name});
    const bool is_of_a = &side == &a_;
    (is_of_a ? row->a_steps : row->b_steps) = kind.steps;
    (is_of_a ? row->a : row->b) = kind.time;
    row->share = std::max(row->share,
                          kind.steps * kind.time / std::max(side.steps() * mean_time(side), 1.0));
  }

  void add_rows() {
    std::set<std::string> used_in_b;
    std::set<std::string> families;
    for (const GroupTimes& kind : a_.by_kind()) {
      const GroupWeights weights =
          weights_of([&](const GroupTimes& group) { return group.kind.name == kind.kind.name; });
      if (weights.total == 0) {
        add_uncompared(kind, a_);
        continue;
      }
      result_.kinds.push_back(compared(kind.kind.name, weights, used_in_b));
      const std::string& family = kind.kind.family;
      if (!families.insert(family).second) continue;
      result_.families.push_back(compared(
          family, weights_of([&](const GroupTimes& group) { return group.kind.family == family; }),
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
    std::vector<double> of_a;
    for (const GroupTimes& group : a_.groups) of_a.push_back(group.steps / a_.steps());
    std::vector<double> of_b(b_.groups.size());
    double stretch_guess = 0;
    for (const auto& entry : in_b) {
      const auto is_member = [&](const GroupTimes& group) {
        return group.kind.family == entry.first;
      };
      const GroupWeights weights = weights_of(is_member);
      stretch_guess += entry.second.steps * weights.guess;
      for (std::size_t i = 0; i < of_b.size(); ++i) {
        of_b[i] += entry.second.steps * weights.b[i];
        if (weights.total == 0 && is_member(b_.groups[i]))
          of_b[i] += b_.groups[i].steps / b_.steps();
      }
    }
    result_.judged_a = noise_a_.weighted_sum(of_a);
    result_.judged_b = noise_b_.weighted_sum(of_b, std::hypot(guess, stretch_guess));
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
  KindComparison comparison{match_kinds(a, b), a.serves};
  const bool is_plain = comparison.a.groups.size() == 1 && comparison.b.groups.size() == 1 &&
                        comparison.a.groups[0].size == 0;
  const bool has_other_usual_step = a.named(kPlainStep).empty() != b.named(kPlainStep).empty();
  if (!a.serves && (is_plain || comparison.matches.empty() || has_other_usual_step))
    return std::nullopt;
  KindJudge(comparison, options).judge();
  return comparison;
}

}  // namespace laptime
