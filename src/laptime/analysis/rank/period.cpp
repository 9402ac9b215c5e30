#include "laptime/analysis/rank/period.h"

#include <unordered_set>

#include "laptime/base/hash.h"
#include "laptime/base/sorted.h"
#include "laptime/base/table_sort.h"

namespace laptime {
namespace {

// Two repeats may be chance, unless the period has many distinct kinds of item.
constexpr std::size_t kMinRepeats = 3;
constexpr std::size_t kMinKindsForTwoRepeats = 8;

using Kinds = std::unordered_set<std::uint64_t>;

/// Returns whether the first `count` items hold at least half of a period's kinds of item.
bool resembles(const PagedTable<std::uint64_t>& sequence, std::size_t count, Kinds unseen) {
  const std::size_t distinct = unseen.size();
  for (std::size_t i = 0; i < count; ++i) unseen.erase(sequence[i]);
  return 2 * unseen.size() <= distinct;
}

struct Item {
  std::int64_t order;  // sorts the items into the order of their launches
  Nanos time;
  std::uint64_t kind;
};

using Items = PagedTable<Item>;

/// Returns one item for each launch, so that a graph's many kernels count once.
Items launch_items(const Trace& trace, const Links& links) {
  PagedTable<std::uint64_t> of_call(trace.pager(), trace.calls.size());
  // Where no launches were recorded, their ids still tell their order, which streams do not keep.
  const bool by_id = trace.calls.empty() &&
                     std::ranges::count(trace.work, Correlation::kNone, &Work::correlation) == 0;
  Items items(trace.pager());
  for (std::size_t i = 0; i < trace.work.size(); ++i) {
    const Work& work = trace.work[i];
    if (work.kind != WorkKind::kKernel || links.launched[i] == kBeforeCapture) continue;
    const std::uint64_t item = hash_pair(index_of(work.name), index_of(work.collective));
    if (links.launch[i] == kNoRow) {
      std::int64_t order = work.start.count();
      if (by_id) order = static_cast<std::int64_t>(work.correlation);
      items.push_back({order, work.start, item});
    } else {
      of_call.edit(links.launch[i]) += item;
    }
  }
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Nanos start = trace.calls[row].start;
    if (of_call[row] != 0) items.push_back({start.count(), start, of_call[row]});
  }
  return items;
}

/// Counts the items that follow the last repeat, if they are only an epilogue, such as a program's
/// last barrier. Otherwise returns 0.
std::size_t epilogue_length(const PagedTable<std::uint64_t>& sequence) {
  // Shutting down takes only a few launches.
  constexpr std::size_t kMaxLength = 32;
  // A step is at least this many times as long as an epilogue. A layer is far less beside a model's
  // head, so layers are not taken for steps.
  constexpr std::size_t kMinRatio = 50;
  std::size_t end = sequence.size() - std::min(sequence.size(), kMaxLength);
  PagedTable<std::uint64_t> start = sequence;
  start.resize(end);
  const std::optional<Period> period = find_period(start);
  if (!period) return 0;
  while (end < sequence.size() && sequence[end] == sequence[end - period->length]) ++end;
  const std::size_t length = sequence.size() - end;
  return length * kMinRatio <= period->length ? length : 0;
}

Items operator_items(const Trace& trace) {
  const Nesting<Operator> nesting(trace.operators);
  Items items(trace.pager());
  for (Row row = 0; row < trace.operators.size(); ++row) {
    const Operator& op = trace.operators[row];
    if (nesting.parent(row) != kNoRow) continue;
    items.push_back({op.start.count(), op.start, hash_pair(index_of(op.name), 0)});
  }
  return items;
}

}  // namespace

std::optional<Period> find_period(const PagedTable<std::uint64_t>& sequence,
                                  std::size_t min_items) {
  // Knuth-Morris-Pratt's failure function, from the end, gives the shortest period of each suffix.
  const std::size_t size = sequence.size();
  const auto from_end = [&](std::size_t i) { return sequence[size - 1 - i]; };
  PagedTable<std::uint32_t> border(sequence.pager(), size);
  for (std::size_t i = 1; i < size; ++i) {
    std::uint32_t length = border[i - 1];
    while (length > 0 && from_end(i) != from_end(length)) length = border[length - 1];
    if (from_end(i) == from_end(length)) ++length;
    border.edit(i) = length;
  }
  for (std::size_t suffix = size; 2 * suffix >= size && suffix >= min_items; --suffix) {
    const std::size_t length = suffix - border[suffix - 1];
    const std::size_t repeats = suffix / length;
    if (repeats < 2) continue;
    Kinds kinds;
    for (std::size_t i = 0; i < length; ++i) kinds.insert(from_end(i));
    if (repeats < kMinRepeats && kinds.size() < kMinKindsForTwoRepeats) break;
    if (suffix < size && !resembles(sequence, size - suffix, std::move(kinds))) break;
    return Period{length, repeats};
  }
  return std::nullopt;
}

std::vector<Nanos> find_period(const Trace& trace, const Links& links) {
  Items items = trace.work.empty() ? operator_items(trace) : launch_items(trace, links);
  stable_sort_by(items, &Item::order);
  PagedTable<std::uint64_t> sequence(trace.pager());
  for (const Item& item : items) sequence.push_back(item.kind);
  // A launch of a whole program says as much as many launches of one kernel.
  const auto programs = std::ranges::count(trace.calls, CallKind::kGraphLaunch, &Call::kind);
  const bool of_programs = !trace.work.empty() && (trace.work.size() >= kMinItems * items.size() ||
                                                   programs >= std::ssize(items));
  std::optional<Period> period = find_period(sequence, of_programs ? kMinRepeats : kMinItems);
  if (!period) {
    items.resize(sequence.size() - epilogue_length(sequence));
    if (items.size() < sequence.size()) {
      sequence.resize(items.size());
      period = find_period(sequence);
    }
  }
  if (!period) return {};
  std::vector<Nanos> times;
  for (std::size_t left = period->repeats; left > 0; --left) {
    times.push_back(items[items.size() - left * period->length].time);
  }
  times.push_back(std::max(items.back().time, times.back()) + 1ns);
  if (!std::ranges::is_sorted(times)) return {};
  return times;
}

}  // namespace laptime
