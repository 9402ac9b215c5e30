#include "laptime/explain/kind_diff.h"

#include <numeric>
#include <utility>

#include "laptime/analysis/verdict/like_for_like.h"
#include "laptime/explain/aligned_ledgers.h"
#include "laptime/explain/step_mix.h"

namespace laptime {
namespace {

/// Both runs' steps of one family, at A's sizes.
struct FamilySteps {
  std::array<Ledger, 2> ledgers;
  std::array<double, 2> launches{};
  std::array<double, 2> graph_launches{};
};

class KindExplainer {
 public:
  explicit KindExplainer(Diff& diff)
      : diff_(diff),
        kinds_(*diff.judgement.kinds),
        ledgers_(aligned_ledgers(kinds_, diff.a, diff.b)),
        jobs_{diff.a, diff.b} {}

  void explain() && {
    std::array<LedgerMix, 2> all;
    for (const KindChange& family : kinds_.families) {
      add_family(family);
      for (std::size_t side = 0; side < 2; ++side) {
        all.at(side).add(diff_.by_family.back()->at(side), 1);
      }
    }
    diff_.aligned =
        std::make_shared<const std::array<Ledger, 2>>(std::array{all[0].sum(), all[1].sum()});
    add_mix();

    sort_lines();
  }

 private:
  /// Returns a mean step of the family, times `scale`.
  [[nodiscard]] FamilySteps family_steps(const KindChange& family, double scale) const {
    FamilySteps steps;
    std::array<LedgerMix, 2> mixes;
    const auto add = [&](std::size_t side, std::size_t index, double weight,
                         const Stretch& stretch) {
      const GroupTimes& group = (side == 0 ? kinds_.a : kinds_.b).groups[index];
      mixes.at(side).add(ledgers_.at(side)[index], weight, stretch);
      steps.launches.at(side) += weight * group.launches;
      steps.graph_launches.at(side) += weight * group.graph_launches;
    };
    for (const MatchedGroup& match : kinds_.matches) {
      const GroupTimes& group = kinds_.a.groups[match.a];
      if (group.kind.family != family.name) continue;
      const double weight = scale * group.steps / kinds_.a.steps() / family.weight;
      add(0, match.a, weight, {});
      for (GroupPart part : match.b) {
        if (match.is_cold) part.stretch.idle = 0;
        add(1, part.group, weight * part.weight, part.stretch);
      }
      if (match.is_cold) {
        mixes[1].add(ledgers_[0][match.a], weight, {.attention = 0, .other_work = 0});
      }
    }
    steps.ledgers = {mixes[0].sum(), mixes[1].sum()};
    return steps;
  }

  /// Returns the causes within one step of a family, and the lines that they claim.
  std::vector<Cause> causes_in(const KindChange& family, std::vector<DiffLine>& lines) {
    FamilySteps steps = family_steps(family, 1);
    for (std::size_t side = 0; side < 2; ++side) {
      jobs_.at(side).ledger = std::move(steps.ledgers.at(side));
      for (RankProfile& rank : jobs_.at(side).profile.ranks) {
        rank.launches = steps.launches.at(side);
        rank.graph_launches = steps.graph_launches.at(side);
      }
    }
    const auto& [a, b] = jobs_;
    Judgement judgement{.verdict = family.verdict.value(),
                        .a = a.ledger.step,
                        .b = b.ledger.step,
                        .damaged = diff_.judgement.damaged};
    if (family.margin) {
      judgement.interval = {judgement.delta() - to_nanos(*family.margin),
                            judgement.delta() + to_nanos(*family.margin)};
    }
    lines = match_lines(a.ledger.lines, b.ledger.lines);
    return find_causes(a, b, judgement, lines, diff_.options);
  }

  void add_family(const KindChange& family) {
    std::vector<DiffLine> own_lines;
    std::vector<Cause> causes = causes_in(family, own_lines);
    const auto& [a, b] = *diff_.by_family.emplace_back(
        std::make_shared<const std::array<Ledger, 2>>(family_steps(family, family.weight).ledgers));
    const bool is_named = kinds_.families.size() > 1 || family.name != kPlainStep;
    std::map<std::string, std::size_t> index_of_id;
    for (DiffLine& line : match_lines(a.lines, b.lines)) {
      index_of_id[line.id] = diff_.lines.size();
      if (is_named) {
        line.step_kind = family.name;
        line.id.insert(0, family.name + ":");
      }
      diff_.lines.push_back(std::move(line));
    }
    for (Cause& cause : causes) {
      const bool is_sure = is_change(family.verdict.value());
      // Among many families, some would show a little noise as a cause.
      if (!is_sure && cause.confidence == Confidence::kLow) continue;
      // Each claim keeps its share of its line, rounded down so that the claims do not exceed it.
      cause.time = 0ns;
      for (const auto& [own, claim] : std::exchange(cause.claims, {})) {
        const auto line = index_of_id.find(own_lines[own].id);
        if (line == index_of_id.end() || claim == 0ns) continue;
        const Nanos scaled{
            static_cast<Nanos::rep>(Int128{diff_.lines[line->second].delta().count()} *
                                    claim.count() / own_lines[own].delta().count())};
        if (scaled != 0ns) cause.claims[line->second] = scaled;
        cause.time += scaled;
      }
      if (cause.time == 0ns || !(is_sure || is_significant(cause.time))) continue;
      if (is_named) name_family(family, cause);
      diff_.causes.push_back(std::move(cause));
    }
  }

  static void name_family(const KindChange& family, Cause& cause) {
    cause.step_kind = family.name;
    if (family.name != kPlainStep) cause.summary.insert(0, "In " + family.name + ": ");
  }

  [[nodiscard]] bool is_significant(Nanos change) const {
    return abs(change) >= fraction_of(std::min(diff_.judgement.a, diff_.judgement.b),
                                      diff_.options.thresholds.min_cause_share);
  }

  void add_mix() {
    const Nanos in_a = diff_.judgement.mean_a() - diff_.ledger_a().step;
    const Nanos in_b = diff_.judgement.mean_b() - diff_.ledger_b().step;
    if (in_a == 0ns && in_b == 0ns) return;
    const std::size_t line = diff_.add_remainder(kMixLine, in_a, in_b);
    if (std::optional<Cause> cause =
            step_mix_cause(diff_.judgement, in_b - in_a, diff_.options.names)) {
      cause->claims[line] = cause->time;
      diff_.causes.push_back(std::move(*cause));
    }
  }

  /// Puts the largest change first, over all families.
  void sort_lines() {
    std::vector<std::size_t> order(diff_.lines.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::size_t i) { return abs(diff_.lines[i].delta()); });
    std::vector<std::size_t> place_of(order.size());
    std::vector<DiffLine> sorted;
    for (const std::size_t i : order) {
      place_of[i] = sorted.size();
      sorted.push_back(std::move(diff_.lines[i]));
    }
    diff_.lines = std::move(sorted);
    for (Cause& cause : diff_.causes) {
      for (const auto& [line, time] : std::exchange(cause.claims, {})) {
        cause.claims[place_of[line]] = time;
      }
    }
  }

  Diff& diff_;
  const KindComparison& kinds_;
  std::array<std::vector<Ledger>, 2> ledgers_;  // by group
  std::array<Job, 2> jobs_;                     // as if they had only the steps of one family
};

}  // namespace

void explain_by_kind(Diff& diff) {
  KindExplainer(diff).explain();
}

}  // namespace laptime
