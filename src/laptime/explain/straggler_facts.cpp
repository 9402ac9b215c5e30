#include "laptime/explain/straggler_facts.h"

#include <fmt/format.h>

#include <set>

#include "laptime/analysis/job/stragglers.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/advice.h"
#include "laptime/explain/features.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

constexpr std::size_t kMostStragglerEvidence = 6;

/// The excesses of one kind, such as stalls or compute, that add up to most. There are
/// none where the rank was late mainly before its capture began.
struct Occupation {
  std::vector<const Excess*> excesses;
  Nanos time{};
};

Occupation main_occupation(const Straggler& straggler) {
  std::map<KindOfTime, Occupation> by_kind;
  for (const Excess& excess : straggler.instead) {
    Occupation& kind = by_kind[kind_of_time(excess.line.key)];
    kind.excesses.push_back(&excess);
    kind.time = excess.of_its_kind;
  }
  const auto most = std::ranges::max_element(by_kind, {}, [](auto& e) { return e.second.time; });
  return most == by_kind.end() || most->second.time / 2 < straggler.began_late ? Occupation{}
                                                                               : most->second;
}

/// Where the excess is, rather than the lines as a whole.
Where where_of(const Occupation& occupation) {
  if (occupation.excesses.empty()) return {};
  const Excess& largest = *occupation.excesses.front();
  return largest.time() >= occupation.time / 2 ? where_of(largest.line) : Where{};
}

bool does_more(const Excess& excess) {
  const auto amount = [&](const Line& line) {
    const bool costed = excess.line.cost.bytes && excess.usual.cost.bytes;
    return line.calls * (costed ? *line.cost.bytes : 1);
  };
  return amount(excess.line) > 1.1 * amount(excess.usual);
}

/// Whether it has more to do than the others, and is not just slower at the same.
bool has_more_work(const Occupation& occupation) {
  Nanos more{};
  for (const Excess* excess : occupation.excesses) {
    more += does_more(*excess) ? excess->time() : 0ns;
  }
  return more > occupation.time / 2;
}

std::string straggler_advice(const Occupation& occupation, const Job& job) {
  if (occupation.excesses.empty()) {
    return "Starting the profiler can cause this: record more steps, after some of warm-up.";
  }
  const LineKey& key = occupation.excesses.front()->line.key;
  if (key.category == Category::kCopy) return "Check that rank's PCIe link and NUMA binding.";
  if (key.category != Category::kIdle) {
    return has_more_work(occupation)
               ? "Share this work evenly among the ranks, or take it out of the step."
               : "Check that device's clocks, temperature, power cap and other users.";
  }
  if (is_idle(key, IdleReason::kLaunchBound)) return "Check the load and CPU binding on its host.";
  if (is_idle(key, IdleReason::kQueue)) return "Check whether another process uses its device.";
  const bool outside = is_idle(key, IdleReason::kOutsideOperators);
  return usual_advice(outside ? CauseKind::kHostStall
                              : from_name<CauseKind>(key.operation).value_or(CauseKind::kOther),
                      job);
}

Evidence excess_evidence(const Excess& excess) {
  const LineKey& key = excess.line.key;
  std::string subject = key.category == Category::kIdle ? "idle: " + key.operation : label(key);
  if (key.phase == Phase::kBackward) subject += " (backward)";
  if (!key.scope.empty()) subject += " in " + brief_location(scope_label(key.scope));
  return {subject, fmt::format("{}, against {} on the others", format_time(excess.line.time),
                               format_time(excess.usual.time))};
}

/// The host that has all of `ranks`, if there are others; or the file of a rank whose number is
/// only its place in order.
std::string whereabouts(const Job& job, const std::vector<int>& ranks) {
  std::set<std::string> hosts;
  std::set<std::string> theirs;
  for (const RankClock& clock : job.cross_rank.clocks) {
    hosts.insert(clock.host);
    if (std::ranges::binary_search(ranks, clock.rank)) theirs.insert(clock.host);
  }
  const auto own = std::ranges::find(job.profile.ranks, ranks[0], &RankProfile::rank);
  if (ranks.size() == 1 && own != job.profile.ranks.end() &&
      own->rank_source == RankSource::kOrder) {
    return " (" + own->source.substr(own->source.rfind('/') + 1) + ")";
  }
  const bool tells = hosts.size() > 1 && theirs.size() == 1 && !theirs.contains("");
  return tells ? " (on " + *theirs.begin() + ")" : "";
}

}  // namespace

std::string activity_text(const Straggler& straggler) {
  const Occupation occupation = main_occupation(straggler);
  if (occupation.excesses.empty()) {
    return straggler.began_late == 0ns
               ? ""
               : fmt::format("it was already behind when its capture began, by {} per step",
                             format_time(straggler.began_late));
  }
  const Line& line = occupation.excesses.front()->line;
  const std::string time = format_time(occupation.time);
  std::string place = brief_location(where_of(occupation).place);
  if (place.empty() && line.key.category == Category::kIdle) place = heaviest(line.operators);
  if (!place.empty()) place = " in " + place;
  if (is_idle(line.key, IdleReason::kHostStall) ||
      is_idle(line.key, IdleReason::kOutsideOperators)) {
    return fmt::format("its host stalls {} longer{}", time, place);
  }
  if (is_idle(line.key, IdleReason::kUnknown)) {
    return fmt::format("it spends {} more on something that the trace does not show", time);
  }
  if (line.key.category == Category::kIdle) {
    return fmt::format("its device idles {} longer{} ({})", time, place, line.key.operation);
  }
  if (line.key.category == Category::kCopy) {
    return fmt::format("it copies {} longer{}", time, place);
  }
  return has_more_work(occupation) ? fmt::format("it has {} more work{}", time, place)
                                   : fmt::format("the same work takes it {} longer{}", time, place);
}

Explanation describe_stragglers(const Job& job) {
  const std::vector<Straggler>& all = job.cross_rank.stragglers;
  const Straggler& worst = all.front();
  std::vector<int> ranks;
  Nanos caused{};
  for (const Straggler& straggler : all) {
    ranks.push_back(straggler.rank);
    caused += straggler.caused;
  }
  std::ranges::sort(ranks);
  const Occupation occupation = main_occupation(worst);
  Explanation explanation{.kind = CauseKind::kStraggler,
                          .advice = straggler_advice(occupation, job),
                          .where = where_of(occupation)};
  explanation.summary = fmt::format("Waiting for {}{} takes {} per step", ranks_label(ranks),
                                    whereabouts(job, ranks), format_time(caused));
  // Compute may hide some of the waiting, and a pipeline would have some of it anyway.
  if (job.cross_rank.straggling < caused - caused / 50) {
    explanation.summary += " and costs " + format_time(job.cross_rank.straggling);
  }
  if (const std::string activity = activity_text(worst); !activity.empty()) {
    explanation.summary +=
        (all.size() > 1 ? fmt::format("; on rank {}, ", worst.rank) : ": ") + activity;
  }
  for (const Excess& excess : worst.instead) {
    if (occupation.excesses.empty()) break;
    if (explanation.evidence.size() == kMostStragglerEvidence ||
        excess.time() <= occupation.time / 20) {
      break;
    }
    explanation.evidence.push_back(excess_evidence(excess));
  }
  std::string pattern =
      fmt::format("late in {} of {}", worst.late_steps, count_of(worst.steps, "step"));
  if (worst.late_steps == 1 && worst.steps > 1) {
    pattern = fmt::format("late only in step {}, by {}", worst.worst_step,
                          format_time(worst.worst_delay));
  }
  if (worst.passed_on > worst.caused / 20) {
    pattern += fmt::format("; {} is passed on through other ranks", format_time(worst.passed_on));
  }
  explanation.evidence.insert(explanation.evidence.begin() + (explanation.evidence.empty() ? 0 : 1),
                              {pattern});
  return explanation;
}

}  // namespace laptime
