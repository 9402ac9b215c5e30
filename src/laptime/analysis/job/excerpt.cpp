#include "laptime/analysis/job/excerpt.h"

#include <set>

#include "laptime/model/trace/extent.h"

namespace laptime {
namespace {

/// Finds the steps without their warnings, which were given when the trace was first read.
Steps steps_again(const Trace& trace, const Links& links, const PagedTable<Category>& categories,
                  const StepOptions& options) {
  Warnings known;
  return find_steps(trace, links, categories, options, known);
}

MatchedCall matched_call(const MatchedCollectives& collectives, CallRef ref) {
  // The last rank may itself have been held up. If more than this share of the wait was passed on
  // in that way, the rank that held it up is the origin.
  constexpr double kMinInheritedShare = 0.5;
  const CallOutcome& outcome = collectives.outcomes[ref];
  MatchedCall call{kind_of(collectives.ranks, ref), std::nullopt, outcome.transfer};
  if (outcome.bytes >= 0) call.bytes = outcome.bytes;
  if (outcome.transfer) call.wait = call_of(collectives.ranks, ref).length() - *outcome.transfer;
  if (call.wait > 0ns) {
    call.last_rank = collectives.ranks[outcome.last.rank].rank;
    call.origin_rank = call.last_rank;
    if (outcome.inherited > kMinInheritedShare) {
      call.origin_rank = collectives.ranks[outcome.origin].rank;
    }
  }
  return call;
}

}  // namespace

std::vector<bool> select_steps(const RankProfile& rank, const RankProfile& first,
                               const NumberSet& wanted) {
  std::set<std::uint32_t> numbers;
  for (std::size_t i = 0; i < first.steps.size(); ++i) {
    const std::optional<std::uint32_t> number = first.steps[i].number;
    if (number && wanted.has(static_cast<std::int64_t>(i))) numbers.insert(*number);
  }
  std::vector<bool> selected(rank.steps.size());
  for (std::size_t i = 0; i < rank.steps.size(); ++i) {
    const std::optional<std::uint32_t> number = rank.steps[i].number;
    if (number && !numbers.empty()) {
      selected[i] = numbers.contains(*number);
    } else {
      selected[i] = wanted.has(static_cast<std::int64_t>(i));
    }
  }
  return selected;
}

Excerpt::Excerpt(const Trace& whole, const MatchedCollectives& collectives, std::uint32_t position,
                 Nanos zero, const KernelTable& kernels, const StepOptions& options,
                 std::optional<std::vector<bool>> wanted)
    : trace(whole),
      rank(collectives.ranks[position]),
      links(link(whole)),
      categories(kernels.classify(whole)),
      steps(steps_again(whole, links, categories, options)),
      collectives_(collectives),
      position_(position),
      capture_start_(extent(whole).start),
      shift_(-capture_start_),
      wanted_(std::move(wanted)) {
  // A rank whose capture has no known place on the job's clock begins at 0.
  if (rank.capture) shift_ += collectives.clocks[position].start - zero;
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
  // A span over several of the steps that are kept runs from the first of them to the last.
  std::optional<Interval> part;
  windows_.for_each_inside(span, [&](Interval inside) {
    if (inside.empty()) return;
    if (part) {
      part->end = inside.end;
    } else {
      part = inside;
    }
  });
  return part;
}

std::optional<MatchedCall> Excerpt::match_of(Interval times) const {
  const auto found = calls_.find({times.start - capture_start_, times.end - capture_start_});
  if (found == calls_.end()) return std::nullopt;
  return matched_call(collectives_, {position_, found->second});
}

void Excerpt::for_each_collective(
    const std::function<void(const CollectiveCall&, Interval, const MatchedCall&)>& visit) const {
  for (std::uint32_t i = 0; i < rank.collectives.calls.size(); ++i) {
    const CollectiveCall& call = rank.collectives.calls[i];
    if (!has_step(call.step)) continue;
    visit(call, exported(Interval{call.start + capture_start_, call.end + capture_start_}),
          matched_call(collectives_, {position_, i}));
  }
}

}  // namespace laptime
