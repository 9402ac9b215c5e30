// Collectives tie ranks' clocks closely, and sends only loosely. So the clocks are first solved
// within each set of ranks that collectives join, and sends then move each set as a whole.
#include "laptime/analysis/job/clocks.h"

#include <map>

#include "laptime/analysis/job/clock_links.h"
#include "laptime/base/statistics.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

// An offset must exceed this many median deviations, which is about five standard deviations.
constexpr int kDeviations = 8;
// Ranks on one clock can still leave a collective this far apart.
constexpr Nanos kMinUncertainty = 20us;
// Fewer calls may end a steady distance apart by chance.
constexpr std::size_t kMinSteadySamples = 4;

/// Returns whether no rank can leave the collective before all have arrived.
bool synchronises_all_ranks(const CollectiveKind& kind) {
  return kind.line.operation.starts_with("all_") || kind.line.operation == "reduce_scatter" ||
         kind.line.operation == "barrier";
}

/// The ends of the calls that two ranks have in common.
struct EndSamples {
  std::vector<Nanos> leads;
  std::vector<Nanos> transfers;
  Nanos max_distance = Nanos::max();  ///< Ends further apart could not be of calls that overlapped.
};

/// Ranks leave such a collective together, so the distance between their ends is the offset.
std::vector<ClockLink> link_by_collectives(Ranks ranks, const Matching& matching) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, EndSamples> by_pair;
  for (const MatchedCollective& collective : matching.collectives) {
    const CallRef first = collective.calls.front();
    if (!synchronises_all_ranks(kind_of(ranks, first))) continue;
    for (const CallRef other : collective.calls) {
      if (other.rank == first.rank) continue;
      const Interval a = clock_times(ranks, first);
      const Interval b = clock_times(ranks, other);
      EndSamples& samples = by_pair[{first.rank, other.rank}];
      samples.leads.push_back(b.end - a.end);
      samples.transfers.push_back(std::min(a.length(), b.length()));
      samples.max_distance = std::min(samples.max_distance, std::max(a.length(), b.length()));
    }
  }
  std::vector<ClockLink> links;
  for (const auto& [pair, samples] : by_pair) {
    const auto [lead, scatter] = spread(samples.leads).value();
    // Ranks may steadily leave some way apart, but not by more than the transfer takes.
    const bool steady = samples.leads.size() >= kMinSteadySamples && scatter <= kMinUncertainty;
    Nanos distance = samples.max_distance;
    if (steady) distance = std::min(distance, std::ranges::max(samples.transfers));
    const Nanos uncertainty =
        std::max(kDeviations * std::min(scatter, kMaxCaptureLength), distance) + kMinUncertainty;
    links.push_back({uncertainty, pair.first, pair.second, lead + uncertainty, scatter});
    links.push_back({uncertainty, pair.second, pair.first, uncertainty - lead, scatter});
  }
  return links;
}

/// A sender can leave its data in a buffer and go on, long before the data is received. So all that
/// is certain is that a receive ends after its send began, and traffic the other way must give the
/// other bound. The links join the frames of `sets`, after `shift` has been taken out of each
/// rank's clock.
std::vector<ClockLink> link_by_sends(Ranks ranks, const Matching& matching,
                                     const std::vector<ClockSolution>& sets,
                                     Nanos ClockSolution::*shift) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, ClockLink> by_pair;
  for (const MatchedCollective& collective : matching.collectives) {
    const ClockSolution& sender = sets[collective.calls[0].rank];
    const ClockSolution& receiver = sets[collective.calls[1].rank];
    if (!kind_of(ranks, collective.calls[0]).has_peers() || sender.frame == receiver.frame) {
      continue;
    }
    const Interval send = clock_times(ranks, collective.calls[0]);
    const Interval receive = clock_times(ranks, collective.calls[1]);
    const Nanos max_lead = bounded_sum(receive.end - send.start + kMinUncertainty,
                                       bounded_sum(sender.*shift, -(receiver.*shift)));
    // A receiver that never had to wait long may always have come late.
    const ClockLink link{1ns,      sender.frame, receiver.frame,
                         max_lead, 0ns,          std::pow(to_double(receive.length() + 1ns), -2)};
    ClockLink& tightest = by_pair.try_emplace({link.from, link.to}, link).first->second;
    tightest.max_lead = std::min(tightest.max_lead, link.max_lead);
    tightest.looseness = std::min(tightest.looseness, link.looseness);
  }
  std::vector<ClockLink> links;
  links.reserve(by_pair.size());
  for (const auto& [pair, link] : by_pair) links.push_back(link);
  return links;
}

Nanos corrected_start(const RankProfile& rank, Nanos offset) {
  Nanos start{};
  if (rank.capture) start = rank.capture->start.time_since_epoch();
  return std::clamp(bounded_sum(start, -offset), kEarliestTime, kLatestTime);
}

/// A profiler of the whole system times all processes alike. A merged trace may join any files.
bool share_one_clock(Ranks ranks) {
  return std::ranges::all_of(ranks, [&](const RankProfile& rank) {
    return rank.source == ranks[0].source && rank.properties.contains(kOneClockProperty);
  });
}

}  // namespace

std::vector<Clock> estimate_clocks(Ranks ranks, const Matching& matching) {
  std::vector<Clock> clocks;
  if (share_one_clock(ranks)) {
    for (const RankProfile& rank : ranks) {
      const Nanos start = corrected_start(rank, 0ns);
      Clock clock{.start = start, .estimated_start = start};
      if (ranks.size() > 1) clock.estimate = 0ns;
      clocks.push_back(clock);
    }
    return clocks;
  }
  const std::vector<ClockSolution> sets =
      solve_clocks(std::vector<std::size_t>(ranks.size(), 1), link_by_collectives(ranks, matching));
  std::vector<std::size_t> sizes(ranks.size());
  for (const ClockSolution& solution : sets) ++sizes[solution.frame];
  // The sets are solved twice: for the offsets that are beyond doubt, and for the best estimates.
  const auto by_offset =
      solve_clocks(sizes, link_by_sends(ranks, matching, sets, &ClockSolution::offset));
  const auto by_lead =
      solve_clocks(sizes, link_by_sends(ranks, matching, sets, &ClockSolution::lead));
  std::vector<std::size_t> linked(ranks.size());
  for (const ClockSolution& solution : sets) ++linked[by_offset[solution.frame].frame];

  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const ClockSolution& own = sets[rank];
    const ClockSolution& set = by_offset[own.frame];
    const Nanos offset = bounded_sum(own.offset, set.offset);
    Clock& clock =
        clocks.emplace_back(Clock{.scatter = bounded_sum(own.scatter, set.scatter),
                                  .offset = offset,
                                  .start = corrected_start(ranks[rank], offset),
                                  .estimated_start = corrected_start(
                                      ranks[rank], bounded_sum(own.lead, by_lead[own.frame].lead)),
                                  .frame = set.frame});
    if (linked[set.frame] > 1) clock.estimate = bounded_sum(own.estimate, set.estimate);
  }
  return clocks;
}

}  // namespace laptime
