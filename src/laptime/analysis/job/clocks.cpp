// Collectives tie ranks' clocks closely, and sends only loosely. So ranks are first settled within
// the sets that collectives join, and sends then move each set as a whole.
#include "laptime/analysis/job/clocks.h"

#include <map>

#include "laptime/analysis/job/clock_links.h"
#include "laptime/base/statistics.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

constexpr int kScatters = 8;  // median distances: about five standard deviations
constexpr Nanos kLeastDoubt = 20us;
constexpr std::size_t kEnoughSamples = 4;

/// Whether no rank can leave before all have come.
bool holds_everyone(const CollectiveKind& kind) {
  return kind.line.operation.starts_with("all_") || kind.line.operation == "reduce_scatter" ||
         kind.line.operation == "barrier";
}

/// Of the calls that two ranks have in common.
struct EndSamples {
  std::vector<Nanos> leads;
  std::vector<Nanos> transfers;
  Nanos least_room = Nanos::max();  ///< Ends further apart could not be of calls that overlapped.
};

/// Ranks leave such a collective together, so the distance between their ends is the offset.
std::vector<ClockLink> link_by_collectives(Ranks ranks, const Matching& matching) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, EndSamples> by_pair;
  for (const MatchedCollective& meeting : matching.collectives) {
    const CallRef first = meeting.calls.front();
    if (!holds_everyone(kind_of(ranks, first))) continue;
    for (const CallRef other : meeting.calls) {
      if (other.rank == first.rank) continue;
      const Interval a = clock_times(ranks, first);
      const Interval b = clock_times(ranks, other);
      EndSamples& samples = by_pair[{first.rank, other.rank}];
      samples.leads.push_back(b.end - a.end);
      samples.transfers.push_back(std::min(a.length(), b.length()));
      samples.least_room = std::min(samples.least_room, std::max(a.length(), b.length()));
    }
  }
  std::vector<ClockLink> links;
  for (const auto& [pair, samples] : by_pair) {
    const auto [lead, scatter] = *spread(samples.leads);
    // Ranks may steadily leave some way apart, but not by more than the transfer takes.
    const bool steady = samples.leads.size() >= kEnoughSamples && scatter <= kLeastDoubt;
    const Nanos room = steady ? std::min(samples.least_room, std::ranges::max(samples.transfers))
                              : samples.least_room;
    const Nanos doubt =
        std::max(kScatters * std::min(scatter, kLongestCapture), room) + kLeastDoubt;
    links.push_back({doubt, pair.first, pair.second, lead + doubt, scatter});
    links.push_back({doubt, pair.second, pair.first, doubt - lead, scatter});
  }
  return links;
}

/// A sender can leave its data in a buffer and go, long before it is received. So all that is sure
/// is that a receive ends after its send began, and traffic the other way must give the other
/// bound. The links join the frames of `sets`, within which `shift` is taken out.
std::vector<ClockLink> link_by_sends(Ranks ranks, const Matching& matching,
                                     const std::vector<ClockReading>& sets,
                                     Nanos ClockReading::*shift) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, ClockLink> by_pair;
  for (const MatchedCollective& meeting : matching.collectives) {
    const ClockReading& sender = sets[meeting.calls[0].rank];
    const ClockReading& receiver = sets[meeting.calls[1].rank];
    if (!kind_of(ranks, meeting.calls[0]).has_peers() || sender.frame == receiver.frame) continue;
    const Interval send = clock_times(ranks, meeting.calls[0]);
    const Interval receive = clock_times(ranks, meeting.calls[1]);
    const Nanos most = bounded_sum(receive.end - send.start + kLeastDoubt,
                                   bounded_sum(sender.*shift, -(receiver.*shift)));
    // A receiver that never had to wait long may always have come late.
    const ClockLink link{1ns,  sender.frame, receiver.frame,
                         most, 0ns,          std::pow(to_double(receive.length() + 1ns), -2)};
    ClockLink& least = by_pair.try_emplace({link.from, link.to}, link).first->second;
    least.most = std::min(least.most, link.most);
    least.looseness = std::min(least.looseness, link.looseness);
  }
  std::vector<ClockLink> links;
  links.reserve(by_pair.size());
  for (const auto& [pair, link] : by_pair) links.push_back(link);
  return links;
}

Nanos corrected_start(const RankProfile& rank, Nanos offset) {
  const Nanos start = rank.capture ? rank.capture->start.time_since_epoch() : 0ns;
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
      clocks.push_back(
          {ranks.size() > 1 ? std::optional(0ns) : std::nullopt, 0ns, 0ns, start, start});
    }
    return clocks;
  }
  const std::vector<ClockReading> sets = settle_clocks(std::vector<std::size_t>(ranks.size(), 1),
                                                       link_by_collectives(ranks, matching));
  std::vector<std::size_t> sizes(ranks.size());
  for (const ClockReading& reading : sets) ++sizes[reading.frame];
  const auto moved =
      settle_clocks(sizes, link_by_sends(ranks, matching, sets, &ClockReading::offset));
  const auto led = settle_clocks(sizes, link_by_sends(ranks, matching, sets, &ClockReading::lead));
  std::vector<std::size_t> linked(ranks.size());
  for (const ClockReading& reading : sets) ++linked[moved[reading.frame].frame];

  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const ClockReading& own = sets[rank];
    const ClockReading& set = moved[own.frame];
    const Nanos offset = bounded_sum(own.offset, set.offset);
    Clock& clock = clocks.emplace_back(Clock{
        .scatter = bounded_sum(own.scatter, set.scatter),
        .offset = offset,
        .start = corrected_start(ranks[rank], offset),
        .estimated_start = corrected_start(ranks[rank], bounded_sum(own.lead, led[own.frame].lead)),
        .frame = set.frame});
    if (linked[set.frame] > 1) clock.estimate = bounded_sum(own.estimate, set.estimate);
  }
  return clocks;
}

}  // namespace laptime
