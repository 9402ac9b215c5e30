#include "laptime/model/trace/normalise.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "laptime/base/units.h"
#include "laptime/model/trace/overruns.h"

namespace laptime {
namespace {

Interval extent_of(const Trace& trace, auto&& counts) {
  Interval all{kLatestTime, kEarliestTime};
  for_each_table([&](auto table) {
    for (const Span& span : trace.*table) {
      if (counts(span)) all = {std::min(all.start, span.start), std::max(all.end, span.end)};
    }
  });
  return all.end < all.start ? Interval{} : all;
}

/// Rounding can leave a very short kernel with no length. One that is otherwise long lost its end.
std::size_t drop_lengthless(std::vector<Work>& work) {
  constexpr Nanos kRoundable = 2us;
  const auto lengthless = [](const Work& w) { return w.kind == WorkKind::kKernel && w.empty(); };
  if (std::ranges::none_of(work, lengthless)) return 0;
  std::map<StringId, Nanos> shortest;
  for (const Work& w : work) {
    if (w.empty()) continue;
    Nanos& length = shortest.try_emplace(w.name, w.length()).first->second;
    length = std::min(length, w.length());
  }
  return std::erase_if(
      work, [&](const Work& w) { return lengthless(w) && shortest[w.name] > kRoundable; });
}

/// Profilers write 0 for a time that they did not capture. A trace may also truly begin at 0, so
/// such a start is believed unless it has no length or lies far before all others.
void drop_uncaptured(Trace& trace) {
  const Interval rest = extent_of(trace, [](const Span& span) { return span.start != 0ns; });
  const bool far = rest.start > 1s && rest.start / 10 > rest.length();
  std::size_t dropped = drop_lengthless(trace.work);
  for_each_table([&](auto table) {
    dropped += std::erase_if(trace.*table, [&](const Span& span) {
      return span.start == 0ns && (far || span.end == 0ns);
    });
  });
  if (dropped == 0) return;
  trace.warnings.push_back(
      {"missing-times", "left out " + count_of(dropped, "event") + " whose time was not captured"});
}

/// A stray memset makes a context on another GPU, which would halve every mean over devices.
void drop_idle_devices(Trace& trace) {
  constexpr int kLeastFractionOfBusiest = 100;
  if (trace.devices.size() < 2) return;
  std::vector<double> busy(trace.devices.size());
  for (const Work& work : trace.work) busy[index_of(work.device)] += to_double(work.length());
  const double least = std::ranges::max(busy) / kLeastFractionOfBusiest;
  const auto is_stray = [&](const Work& work) { return busy[index_of(work.device)] < least; };
  if (std::ranges::none_of(trace.work, is_stray)) return;
  std::set<Correlation> launches;
  for (const Work& work : trace.work) {
    if (is_stray(work)) launches.insert(work.correlation);
  }
  const std::size_t dropped = std::erase_if(trace.work, is_stray);
  for (const Work& work : trace.work) launches.erase(work.correlation);
  // Their launches lost no kernel.
  for (Call& call : trace.calls) {
    if (launches.contains(call.correlation)) call.correlation = Correlation::kNone;
  }
  trace.warnings.push_back({"idle-device", "left out " + count_of(dropped, "event") +
                                               " of a device that did under 1% of another's work"});
}

/// By number. A device whose every event was dropped did no work that is known.
void order_devices(Trace& trace) {
  std::vector<bool> used(trace.devices.size());
  for (const Work& work : trace.work) used[index_of(work.device)] = true;
  std::vector<Device> kept;
  std::vector<DeviceId> ids(used.size());
  std::vector<std::size_t> order(used.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return trace.devices[i].index; });
  for (const std::size_t i : order) {
    ids[i] = static_cast<DeviceId>(kept.size());
    if (used[i]) kept.push_back(trace.devices[i]);
  }
  trace.devices = std::move(kept);
  for (Work& work : trace.work) work.device = ids[index_of(work.device)];
}

/// Orders what remains when two spans have the same lane and times.
class TieBreak {
 public:
  explicit TieBreak(const Symbols& symbols) : symbols_(symbols) {}

  auto operator()(const Span& s) const { return symbols_.strings[s.name]; }
  auto operator()(const Call& c) const { return std::tuple(c.correlation, name(c)); }
  auto operator()(const Annotation& a) const {
    return std::tuple(a.order, name(a), contents(a.arguments));
  }
  auto operator()(const Operator& o) const {
    return std::tuple(o.order, name(o), o.sequence, contents(o.arguments));
  }
  auto operator()(const Allocation& a) const { return std::tuple(a.order, a.address, a.bytes); }
  auto operator()(const Work& w) const {
    return std::tuple(w.correlation, name(w), w.kind, w.bytes);
  }

 private:
  [[nodiscard]] std::string_view name(const Span& span) const { return (*this)(span); }

  [[nodiscard]] std::string contents(ArgumentsId id) const {
    std::string text;
    for (const Argument& argument : symbols_.arguments[id]) {
      for (const auto size : symbols_.dims[argument.dims]) text += std::to_string(size) + ",";
      text.append(symbols_.strings[argument.dtype]).append(symbols_.strings[argument.value]);
    }
    return text;
  }

  const Symbols& symbols_;
};

template <typename Row>
void sort_table(std::vector<Row>& rows, const Symbols& symbols) {
  const auto place = [](const Row& row) {
    if constexpr (std::is_same_v<Row, Work>) {
      return std::tuple(row.start.count(), row.end.count(), row.lane);
    } else {
      return std::tuple(row.lane, row.start.count(), -row.end.count());
    }
  };
  const TieBreak tie_break(symbols);
  const auto before = [&](const Row& a, const Row& b) {
    const auto order = place(a) <=> place(b);
    return std::is_eq(order) ? tie_break(a) < tie_break(b) : std::is_lt(order);
  };
  // Profilers write long sorted runs, on which a merge sort is several times quicker.
  if (!std::is_sorted(rows.begin(), rows.end(), before)) {
    std::stable_sort(rows.begin(), rows.end(), before);
  }
}

}  // namespace

void normalise(Trace& trace) {
  drop_uncaptured(trace);
  drop_idle_devices(trace);
  order_devices(trace);
  for_each_table([&](auto table) { sort_table(trace.*table, *trace.symbols); });
  cut_overruns(trace);
}

Interval extent(const Trace& trace) {
  return extent_of(trace, [](const Span&) { return true; });
}

}  // namespace laptime
