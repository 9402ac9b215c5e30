#include "laptime/explain/arbiter.h"

#include "laptime/explain/amounts.h"

namespace laptime {
namespace {

/// Returns `x` or `limit`, whichever is nearer to zero. It is 0 if their signs differ.
Nanos at_most(Nanos x, Nanos limit) {
  if (!same_sign(x, limit)) return 0ns;
  return abs(x) < abs(limit) ? x : limit;
}

/// Returns how much of its claims a hypothesis got. What follows from the rest is another's.
double share_held(const Award& award) {
  if (award.hypothesis->pattern >= kFirstLeftoverPattern) return 1;
  double claimed = 0;
  double held = 0;
  for (const Claim& claim : award.hypothesis->claims) claimed += to_double(abs(claim.time));
  for (const auto& [line, time] : award.claims) held += to_double(abs(time));
  return claimed == 0 ? 1 : held / claimed;
}

/// One attempt to give out the stakes among a set of hypotheses.
class Arbitration {
 public:
  Arbitration(const std::vector<const Hypothesis*>& ranked, const Stakes& stakes,
              const Thresholds& thresholds)
      : stakes_(stakes), thresholds_(thresholds), open_(stakes.amounts) {
    for (const Hypothesis* hypothesis : ranked) awards_.push_back({hypothesis});
  }

  std::vector<Award> decide() && {
    const auto general = first_from(kFirstGeneralPattern);
    const auto leftover = first_from(kFirstLeftoverPattern);
    take_all({awards_.begin(), general});
    take_all({general, leftover});
    share_gaps();
    take_all({leftover, awards_.end()});
    return std::move(awards_);
  }

 private:
  std::vector<Award>::iterator first_from(Pattern pattern) {
    return std::ranges::find_if(
        awards_, [&](const Award& award) { return award.hypothesis->pattern >= pattern; });
  }

  void take_all(std::span<Award> awards) {
    for (Award& award : awards) take(award, award.hypothesis->claims);
    for (Award& award : awards) {
      if (!award.claims.empty() && share_held(award) >= thresholds_.min_share_for_side_effects) {
        take(award, award.hypothesis->side_effects);
      }
    }
  }

  void take(Award& award, const Claims& claims) {
    for (const Claim& claim : claims) {
      const Nanos time = at_most(claim.time, open_[claim.line]);
      if (time == 0ns) continue;
      open_[claim.line] -= time;
      award.claims[claim.line] += time;
      award.worth += time - at_most(claim.floor, time);
      if (stakes_.more_kernels.empty()) continue;
      award.more_kernels +=
          stakes_.more_kernels[claim.line] * share(time, stakes_.amounts[claim.line]).value_or(0);
    }
  }

  [[nodiscard]] Nanos open_gaps() const {
    Nanos open{};
    for (const std::size_t line : stakes_.gaps) open += open_[line];
    return open;
  }

  /// The lines of gaps may have moved both ways, so each gives the same fraction of its change.
  void take_gaps(Award& award, Nanos wanted) {
    const Nanos open = open_gaps();
    const double fraction = share(at_most(wanted, open), open).value_or(0);
    Claims claims;
    for (const std::size_t line : stakes_.gaps) {
      claims.push_back({line, part_of(open_[line], fraction)});
    }
    const Nanos before = award.worth;
    take(award, claims);
    award.in_gaps += award.worth - before;
  }

  /// Hosts are noisy, so idle time may reduce a change on the device but never explain it away.
  [[nodiscard]] bool survives(const Award& award, Nanos idle) const {
    if (!same_sign(award.worth, -idle)) return true;
    return abs(idle) < abs(award.worth) &&
           stakes_.is_worth_naming(*award.hypothesis, award.worth + idle);
  }

  /// Returns the hypothesis's own claim on gaps that moved by `open`, with that of its launches.
  [[nodiscard]] GapClaim gap_claim(const Award& award, Nanos open) const {
    const auto towards_open = [&](Nanos time) { return same_sign(time, open) ? time : 0ns; };
    Nanos launching = towards_open(to_nanos(award.more_kernels * to_double(stakes_.launch_cost)));
    Nanos at_worst = to_nanos(to_double(launching) * thresholds_.launch_cost_slack);
    const bool are_many = std::abs(award.more_kernels) >= stakes_.many_kernels;
    if (!are_many) at_worst = launching;
    // Launches overturn the kernels' own time only if they are many, and clearly outweigh it.
    const bool outweighs =
        are_many && to_double(abs(at_most(launching, open))) >=
                        thresholds_.min_hiding_factor * to_double(abs(award.worth));
    if (!outweighs && !survives(award, at_most(at_worst, open))) launching = at_worst = 0ns;
    const GapClaim& own = award.hypothesis->gaps;
    const double held = share_held(award);
    return {launching + at_most(part_of(own.expected, held), open),
            at_most(at_worst, open) + at_most(part_of(own.limit, held), open)};
  }

  void share_gaps() {
    give_hidden_gaps(thresholds_.min_hiding_factor);
    const Nanos open = open_gaps();
    std::vector<GapClaim> claims;
    double expected = 0;
    for (const Award& award : awards_) {
      expected += to_double(claims.emplace_back(gap_claim(award, open)).expected);
    }
    const double fraction = expected == 0 ? 0 : std::min(1.0, to_double(open) / expected);
    for (std::size_t i = 0; i < awards_.size(); ++i) {
      take_gaps(awards_[i], part_of(claims[i].expected, fraction));
    }
    give_hidden_gaps(1);
    for (std::size_t i = 0; i < awards_.size(); ++i) {
      take_gaps(awards_[i], claims[i].limit - awards_[i].in_gaps);
    }
  }

  /// Slower work hides host time that faster work exposes, though the host does the same. So the
  /// largest change that went the other way takes the open gaps, if it is `factor` times their
  /// size.
  void give_hidden_gaps(double factor) {
    if (!stakes_.may_hide_gaps) return;
    const Nanos open = open_gaps();
    Award* hiding = nullptr;
    for (Award& award : awards_) {
      if (award.hypothesis->pattern >= kFirstLeftoverPattern) break;
      if (!same_sign(award.worth, -open) || !survives(award, to_nanos(factor * to_double(open)))) {
        continue;
      }
      if (hiding == nullptr || abs(award.worth) > abs(hiding->worth)) hiding = &award;
    }
    if (hiding != nullptr) take_gaps(*hiding, open);
  }

  const Stakes& stakes_;
  const Thresholds& thresholds_;
  std::vector<Nanos> open_;  // by line
  std::vector<Award> awards_;
};

/// Two hypotheses of one pattern claim different lines, so their first lines put them in order.
std::pair<Pattern, std::size_t> precedence(const Hypothesis* hypothesis) {
  return {hypothesis->pattern, hypothesis->claims.empty() ? 0 : hypothesis->claims.front().line};
}

}  // namespace

std::vector<Award> arbitrate(const Hypotheses& hypotheses, const Stakes& stakes,
                             const Thresholds& thresholds) {
  std::vector<const Hypothesis*> ranked;
  for (const Hypothesis& hypothesis : hypotheses) {
    const auto has_time = [](const Claim& claim) { return claim.time != 0ns; };
    if (hypothesis.gaps.limit != 0ns || hypothesis.gaps.expected != 0ns ||
        std::ranges::any_of(hypothesis.claims, has_time)) {
      ranked.push_back(&hypothesis);
    }
  }
  std::ranges::sort(ranked, {}, precedence);
  while (true) {
    std::vector<Award> awards = Arbitration(ranked, stakes, thresholds).decide();
    const auto too_small = std::ranges::find_if(awards, [&](const Award& award) {
      return award.worth == 0ns || abs(award.worth) < award.hypothesis->at_least ||
             !stakes.is_worth_naming(*award.hypothesis, award.worth);
    });
    if (too_small == awards.end()) return awards;
    // One at a time, since what it gives up may make a later one large enough.
    std::erase(ranked, too_small->hypothesis);
  }
}

}  // namespace laptime
