#include "laptime/analysis/rank/period.h"

#include <unordered_set>

#include "laptime/base/sorted.h"

namespace laptime {
namespace {

constexpr std::size_t kFewestRepeats = 3;
constexpr std::size_t kFewestKindsSeenTwice = 8;  // so varied a period is believed from two repeats

std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const std::uint64_t product = (a * 0x100000001B3U + b + 1) * 0x9E3779B97F4A7C15U;
  return product ^ (product >> 29U);
}

using Kinds = std::unordered_set<std::uint64_t>;

/// Whether `lead` holds at least half of a period's kinds of item.
bool resembles(std::span<const std::uint64_t> lead, Kinds unseen) {
  const std::size_t distinct = unseen.size();
  for (const std::uint64_t item : lead) unseen.erase(item);
  return 2 * unseen.size() <= distinct;
}

struct Item {
  std::int64_t turn;  // in the order of launches
  Nanos time;
  std::uint64_t kind;
};

using Items = std::vector<Item>;

/// One item for each launch, so that a graph's many kernels count once.
Items launch_items(const Trace& trace, const Links& links) {
  std::vector<std::uint64_t> of_call(trace.calls.size());
  // Where no launches were recorded, their ids still tell their order, which streams do not keep.
  const bool by_id = trace.calls.empty() &&
                     std::ranges::count(trace.work, Correlation::kNone, &Work::correlation) == 0;
  Items items;
  items.reserve(trace.work.size());
  for (std::size_t i = 0; i < trace.work.size(); ++i) {
    const Work& work = trace.work[i];
    if (work.kind != WorkKind::kKernel || links.launched[i] == kBeforeCapture) continue;
    const std::uint64_t item = mix(index_of(work.name), index_of(work.collective));
    if (links.launch[i] == kNoRow) {
      items.push_back({by_id ? static_cast<std::int64_t>(work.correlation) : work.start.count(),
                       work.start, item});
    } else {
      of_call[links.launch[i]] += item;
    }
  }
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Nanos start = trace.calls[row].start;
    if (of_call[row] != 0) items.push_back({start.count(), start, of_call[row]});
  }
  return items;
}

/// How many items follow the last repeat, if they are as few beside it as a program's last barrier
/// is beside a step; a model's head is far more beside a layer. Otherwise 0.
std::size_t epilogue(std::span<const std::uint64_t> sequence) {
  constexpr std::size_t kLongest = 32;
  constexpr std::size_t kLeastRatio = 50;
  std::size_t end = sequence.size() - std::min(sequence.size(), kLongest);
  const std::optional<Period> period = find_period(sequence.first(end));
  if (!period) return 0;
  while (end < sequence.size() && sequence[end] == sequence[end - period->length]) ++end;
  return (sequence.size() - end) * kLeastRatio <= period->length ? sequence.size() - end : 0;
}

Items operator_items(const Trace& trace) {
  const Nesting<Operator> nesting(trace.operators);
  Items items;
  for (Row row = 0; row < trace.operators.size(); ++row) {
    const Operator& op = trace.operators[row];
    if (nesting.parent(row) != kNoRow) continue;
    items.push_back({op.start.count(), op.start, mix(index_of(op.name), 0)});
  }
  return items;
}

}  // namespace

std::optional<Period> find_period(std::span<const std::uint64_t> sequence,
                                  std::size_t fewest_items) {
  // Knuth-Morris-Pratt's failure function, from the end, gives the shortest period of each suffix.
  const std::size_t size = sequence.size();
  const auto from_end = [&](std::size_t i) { return sequence[size - 1 - i]; };
  std::vector<std::uint32_t> border(size);
  for (std::size_t i = 1; i < size; ++i) {
    std::uint32_t length = border[i - 1];
    while (length > 0 && from_end(i) != from_end(length)) length = border[length - 1];
    border[i] = length + (from_end(i) == from_end(length) ? 1U : 0U);
  }
  for (std::size_t suffix = size; 2 * suffix >= size && suffix >= fewest_items; --suffix) {
    const std::size_t length = suffix - border[suffix - 1];
    const std::size_t repeats = suffix / length;
    if (repeats < 2) continue;
    Kinds kinds(sequence.last(length).begin(), sequence.last(length).end());
    if (repeats < kFewestRepeats && kinds.size() < kFewestKindsSeenTwice) break;
    if (suffix < size && !resembles(sequence.first(size - suffix), std::move(kinds))) break;
    return Period{length, repeats};
  }
  return std::nullopt;
}

std::vector<Nanos> find_period(const Trace& trace, const Links& links) {
  Items items = trace.work.empty() ? operator_items(trace) : launch_items(trace, links);
  put_in_order(items, &Item::turn);
  std::vector<std::uint64_t> sequence;
  sequence.reserve(items.size());
  for (const Item& item : items) sequence.push_back(item.kind);
  // A launch of a whole program says as much as many launches of one kernel.
  const auto programs = std::ranges::count(trace.calls, CallKind::kGraphLaunch, &Call::kind);
  const bool of_programs =
      !trace.work.empty() &&
      (trace.work.size() >= kFewestItems * items.size() || programs >= std::ssize(items));
  std::optional<Period> period = find_period(sequence, of_programs ? kFewestRepeats : kFewestItems);
  if (!period) {
    items.resize(sequence.size() - epilogue(sequence));
    if (items.size() < sequence.size()) {
      period = find_period(std::span(sequence).first(items.size()));
    }
  }
  if (!period) return {};
  std::vector<Nanos> times;
  for (std::size_t left = period->repeats; left > 0; --left) {
    times.push_back(items[items.size() - left * period->length].time);
  }
  times.push_back(std::max(items.back().time, times.back()) + 1ns);
  return std::ranges::is_sorted(times) ? times : std::vector<Nanos>();
}

}  // namespace laptime
