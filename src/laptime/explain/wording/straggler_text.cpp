#include "laptime/explain/wording/straggler_text.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "laptime/analysis/job/stragglers.h"
#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/amounts.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/wording/advice.h"
#include "laptime/explain/wording/phrases.h"
#include "laptime/explain/wording/stall_text.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

constexpr std::size_t kMaxStragglerEvidence = 6;
// A detail with no more of the delay than this does not help to find its source.
constexpr double kMinDetailShare = 0.05;

/// The lines of one kind of time, such as stalls or compute, on which a straggler spends more than
/// the other ranks.
struct ExtraTime {
  std::vector<const StragglerExcess*> excesses;  ///< The largest comes first.
  Nanos time{};
};

/// Returns the kind of time with the largest excess. It has no lines if the rank was late mainly
/// before its capture began.
ExtraTime main_extra_time(const Straggler& straggler) {
  std::map<KindOfTime, ExtraTime> by_kind;
  for (const StragglerExcess& excess : straggler.instead) {
    ExtraTime& extra = by_kind[kind_of_time(excess.line.key)];
    extra.excesses.push_back(&excess);
    extra.time = excess.tier_excess;
  }
  if (by_kind.empty()) return {};
  const ExtraTime& largest =
      std::ranges::max_element(by_kind, {}, [](auto& entry) { return entry.second.time; })->second;
  const bool began_mostly_late = straggler.began_late > largest.time / 2;
  if (began_mostly_late) return {};
  return largest;
}

/// Returns the place of the largest excess, if that is at least half of the extra time.
Where where_of(const ExtraTime& extra) {
  if (extra.excesses.empty()) return {};
  const StragglerExcess& largest = *extra.excesses.front();
  if (largest.time() < extra.time / 2) return {};
  return where_of(largest.line);
}

/// Returns whether the straggler moves more bytes on this line, or failing those makes more calls.
bool does_more(const StragglerExcess& excess) {
  // Ranks with the same work may still differ a little, as in the lengths of their sequences.
  constexpr double kMinWorkRatio = 1.1;
  double own = excess.line.calls;
  double usual = excess.usual.calls;
  if (excess.line.cost.bytes && excess.usual.cost.bytes) {
    own *= *excess.line.cost.bytes;
    usual *= *excess.usual.cost.bytes;
  }
  return own > kMinWorkRatio * usual;
}

/// Returns whether the straggler has more to do than the others, and is not just slower at the
/// same.
bool has_more_work(const ExtraTime& extra) {
  Nanos from_more_work{};
  for (const StragglerExcess* excess : extra.excesses) {
    if (does_more(*excess)) from_more_work += excess->time();
  }
  return from_more_work > extra.time / 2;
}

std::string straggler_advice(const ExtraTime& extra, const Job& job) {
  if (extra.excesses.empty()) {
    return "Starting the profiler can cause this: record more steps, after some of warm-up.";
  }
  const LineKey& key = extra.excesses.front()->line.key;
  if (key.category == Category::kCopy) return "Check that rank's PCIe link and NUMA binding.";
  if (key.category != Category::kIdle) {
    if (has_more_work(extra)) {
      return "Share this work evenly among the ranks, or take it out of the step.";
    }
    return "Check that device's clocks, temperature, power cap and other users.";
  }
  if (is_idle(key, IdleReason::kLaunchBound)) return "Check the load and CPU binding on its host.";
  if (is_idle(key, IdleReason::kQueue)) return "Check whether another process uses its device.";
  if (is_idle(key, IdleReason::kHostSync)) return advice(Tip::kSyncLess, job);
  if (is_idle(key, IdleReason::kAllocator)) return advice(Tip::kAllocateLess, job);
  if (is_idle(key, IdleReason::kCompile)) return advice(Tip::kCompileLess, job);
  if (is_idle(key, IdleReason::kUnknown)) return "";
  return advice(stall_tip(extra.excesses.front()->line, job), job);
}

Evidence excess_evidence(const StragglerExcess& excess) {
  const LineKey& key = excess.line.key;
  std::string subject = label(key);
  if (key.category == Category::kIdle) subject = "idle: " + key.operation;
  if (key.phase == Phase::kBackward) subject += " (backward)";
  if (!key.scope.empty()) subject += " in " + brief_location(scope_label(key.scope));
  return {subject, fmt::format("{}, against {} on the others", format_time(excess.line.time),
                               format_time(excess.usual.time))};
}

/// Helps to find the late `ranks`, which are sorted. For one whose number is only its place in the
/// order of the files, it names its file. Otherwise it names their host, if they share one of
/// several.
std::string rank_location_text(const Job& job, const std::vector<int>& ranks) {
  const auto first = std::ranges::find(job.profile.ranks, ranks[0], &RankProfile::rank);
  if (ranks.size() == 1 && first != job.profile.ranks.end() &&
      first->rank_source == RankSource::kOrder) {
    return " (" + first->source.substr(first->source.rfind('/') + 1) + ")";
  }
  std::set<std::string> all_hosts;
  std::set<std::string> late_hosts;
  for (const RankClock& clock : job.cross_rank.clocks) {
    all_hosts.insert(clock.host);
    if (std::ranges::binary_search(ranks, clock.rank)) late_hosts.insert(clock.host);
  }
  if (all_hosts.size() < 2 || late_hosts.size() != 1 || late_hosts.contains("")) return "";
  return " (on " + *late_hosts.begin() + ")";
}

std::string stragglers_summary(const Job& job) {
  // The cost is given apart from the waiting only if it is less by more than this share.
  constexpr double kMinHiddenShare = 0.02;
  const std::vector<Straggler>& stragglers = job.cross_rank.stragglers;
  std::vector<int> ranks;
  Nanos caused{};
  for (const Straggler& straggler : stragglers) {
    ranks.push_back(straggler.rank);
    caused += straggler.caused;
  }
  std::ranges::sort(ranks);
  std::string summary = fmt::format("Waiting for {}{} takes {} per step", ranks_label(ranks),
                                    rank_location_text(job, ranks), format_time(caused));
  // Compute may hide some of the waiting, and a pipeline would have some of it anyway.
  if (job.cross_rank.straggling < caused - fraction_of(caused, kMinHiddenShare)) {
    summary += " and costs " + format_time(job.cross_rank.straggling);
  }
  const Straggler& worst = stragglers.front();
  const std::string activity = activity_text(worst);
  if (activity.empty()) return summary;
  if (stragglers.size() == 1) return summary + ": " + activity;
  return fmt::format("{}; on rank {}, {}", summary, worst.rank, activity);
}

/// Says in which steps a straggler is late, and how much of its delay others pass on.
std::string lateness_text(const Straggler& straggler) {
  std::string text;
  if (straggler.late_steps == 1 && straggler.steps > 1) {
    text = fmt::format("late only in step {}, by {}", straggler.worst_step,
                       format_time(straggler.worst_delay));
  } else {
    text = fmt::format("late in {} of {}", straggler.late_steps, count_of(straggler.steps, "step"));
  }
  if (straggler.passed_on > fraction_of(straggler.caused, kMinDetailShare)) {
    text += fmt::format("; {} is passed on through other ranks", format_time(straggler.passed_on));
  }
  return text;
}

}  // namespace

std::string activity_text(const Straggler& straggler) {
  const ExtraTime extra = main_extra_time(straggler);
  if (extra.excesses.empty()) {
    if (straggler.began_late == 0ns) return "";
    return fmt::format("it was already behind when its capture began, by {} per step",
                       format_time(straggler.began_late));
  }
  const Line& line = extra.excesses.front()->line;
  const std::string time = format_time(extra.time);
  std::string place = brief_location(where_of(extra).place);
  if (place.empty() && line.key.category == Category::kIdle) place = top_part_name(line.operators);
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
  if (is_copy_line(line)) return fmt::format("it copies {} longer{}", time, place);
  if (has_more_work(extra)) return fmt::format("it has {} more work{}", time, place);
  return fmt::format("the same work takes it {} longer{}", time, place);
}

Explanation describe_stragglers(const Job& job) {
  CHECK(!job.cross_rank.stragglers.empty());
  const Straggler& worst = job.cross_rank.stragglers.front();
  const ExtraTime extra = main_extra_time(worst);
  Explanation explanation{.kind = CauseKind::kStraggler,
                          .summary = stragglers_summary(job),
                          .advice = straggler_advice(extra, job),
                          .where = where_of(extra)};
  if (!extra.excesses.empty()) {
    const Nanos too_small = fraction_of(extra.time, kMinDetailShare);
    for (const StragglerExcess& excess : worst.instead) {
      if (explanation.evidence.size() == kMaxStragglerEvidence || excess.time() <= too_small) break;
      explanation.evidence.push_back(excess_evidence(excess));
    }
  }
  explanation.insert_after_first_evidence({Evidence{lateness_text(worst)}});
  return explanation;
}

}  // namespace laptime
