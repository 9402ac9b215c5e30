#include "laptime/analysis/rank/exposure.h"

#include <map>
#include <queue>

namespace laptime {
namespace {

// The curve is stored in the profile, so its size is bounded: two exact pieces for each call, and
// this many more.
constexpr std::size_t kSpareExactPieces = 256;

/// Calls `visit` with each part of `times` that is steady, and in which no compute runs.
void for_each_exposed(Interval times, const IntervalSet& compute, const IntervalSet& steady,
                      auto&& visit) {
  steady.for_each_inside(times, [&](Interval inside) { compute.for_each_outside(inside, visit); });
}

/// A time in which the same number of collectives run.
struct RunningCalls : Interval {
  std::int64_t count;
};

/// Returns the length from which pieces get points of their own, so that at most `limit` do.
Nanos shortest_exact(const std::vector<RunningCalls>& stretches, const IntervalSet& compute,
                     const IntervalSet& steady, std::size_t limit) {
  std::priority_queue<Nanos, std::vector<Nanos>, std::greater<>> longest;
  for (const RunningCalls& stretch : stretches) {
    if (stretch.count <= 0) continue;
    for_each_exposed(stretch, compute, steady, [&](Interval piece) {
      longest.push(piece.length());
      if (longest.size() > limit + 1) longest.pop();
    });
  }
  return longest.size() <= limit ? 0ns : longest.top() + 1ns;
}

}  // namespace

std::vector<Exposure> exposure_curve(std::span<const Interval> calls, const IntervalSet& compute,
                                     const IntervalSet& steady) {
  std::map<Nanos, std::int64_t> changes;
  for (const Interval& call : calls) {
    ++changes[call.start];
    --changes[call.end];
  }
  std::vector<RunningCalls> stretches;
  std::int64_t running = 0;
  Nanos since{};
  for (const auto& [time, change] : changes) {
    stretches.push_back({{since, time}, running});
    running += change;
    since = time;
  }
  const Nanos shortest =
      shortest_exact(stretches, compute, steady, kSpareExactPieces + 2 * calls.size());
  std::vector<Exposure> curve;
  Nanos total{};
  const auto mark = [&](Nanos time) {
    if (curve.empty() || curve.back().time < time) curve.push_back({time, total});
  };
  for (const RunningCalls& stretch : stretches) {
    if (stretch.count > 0) {
      for_each_exposed(stretch, compute, steady, [&](Interval piece) {
        const bool exact = piece.length() >= shortest;
        if (exact) mark(piece.start);
        total += piece.length() / stretch.count;
        if (exact) mark(piece.end);
      });
    }
    mark(stretch.end);
  }
  return curve;
}

}  // namespace laptime
