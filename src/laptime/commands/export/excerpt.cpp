#include "laptime/commands/export/excerpt.h"

#include "laptime/model/trace/normalise.h"

namespace laptime {
namespace {

/// Their warnings were given when the trace was first read.
Steps steps_again(const Trace& trace, const Links& links, const StepOptions& options) {
  Warnings known;
  return find_steps(trace, links, options, known);
}

}  // namespace

MatchedCall matched_call(const MatchedCollectives& collectives, CallRef ref) {
  const CallOutcome& outcome = collectives.outcomes[ref];
  MatchedCall call{kind_of(collectives.ranks, ref), std::nullopt, outcome.transfer};
  if (outcome.bytes >= 0) call.bytes = outcome.bytes;
  if (outcome.transfer) call.wait = call_of(collectives.ranks, ref).length() - *outcome.transfer;
  if (call.wait > 0ns) {
    call.last_rank = collectives.ranks[outcome.last.rank].rank;
    call.origin_rank =
        outcome.inherited > 0.5 ? collectives.ranks[outcome.origin].rank : call.last_rank;
  }
  return call;
}

Excerpt::Excerpt(const Trace& whole, const MatchedCollectives& collectives, std::uint32_t position,
                 Nanos zero, const StepOptions& options, std::optional<std::vector<bool>> wanted)
    : trace(whole),
      rank(collectives.ranks[position]),
      links(link(whole)),
      steps(steps_again(whole, links, options)),
      meetings_(collectives),
      position_(position),
      origin_(extent(whole).start),
      shift_((rank.capture ? collectives.clocks[position].start - zero : 0ns) - origin_),
      wanted_(std::move(wanted)) {
  if (wanted_) wanted_->resize(steps.size());
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (has_step(step)) windows_.add({steps.markers.times[step], steps.markers.times[step + 1]});
  }
  for (std::uint32_t i = 0; i < rank.collectives.calls.size(); ++i) {
    calls_[{rank.collectives.calls[i].start, rank.collectives.calls[i].end}] = i;
  }
}

std::optional<Interval> Excerpt::kept(Interval span) const {
  if (!wanted_ || (span.empty() && has_step(steps.at(span.start)))) return span;
  std::optional<Interval> part;
  windows_.for_each_inside(span, [&](Interval inside) {
    if (!inside.empty()) part = {part ? part->start : inside.start, inside.end};
  });
  return part;
}

std::optional<MatchedCall> Excerpt::match_of(Interval times) const {
  const auto found = calls_.find({times.start - origin_, times.end - origin_});
  if (found == calls_.end()) return std::nullopt;
  return matched_call(meetings_, {position_, found->second});
}

void Excerpt::for_each_collective(
    const std::function<void(const CollectiveCall&, Interval, const MatchedCall&)>& visit) const {
  for (std::uint32_t i = 0; i < rank.collectives.calls.size(); ++i) {
    const CollectiveCall& call = rank.collectives.calls[i];
    if (!has_step(call.step)) continue;
    visit(call, exported(Interval{call.start + origin_, call.end + origin_}),
          matched_call(meetings_, {position_, i}));
  }
}

}  // namespace laptime
