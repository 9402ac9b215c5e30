#include "laptime/analysis/rank/exposure.h"

#include <map>

namespace laptime {
namespace {

// The curve is stored in the profile, so its size is bounded: two exact pieces for each call, and
// this many more.
constexpr std::size_t kSpareExactPieces = 256;

/// A time in which no compute runs, and `running` collectives do.
struct ExposedPiece : Interval {
  std::int64_t running;
};

/// Returns the length from which pieces get points of their own, so that at most `limit` do.
Nanos shortest_exact(const std::vector<ExposedPiece>& pieces, std::size_t limit) {
  if (pieces.size() <= limit) return 0ns;
  std::vector<Nanos> lengths;
  lengths.reserve(pieces.size());
  for (const ExposedPiece& piece : pieces) lengths.push_back(piece.length());
  const auto cut = lengths.begin() + static_cast<std::ptrdiff_t>(limit);
  std::ranges::nth_element(lengths, cut, std::greater());
  return *cut + 1ns;
}

}  // namespace

std::vector<Exposure> exposure_curve(std::span<const Interval> calls, const IntervalSet& compute,
                                     const IntervalSet& steady) {
  std::map<Nanos, std::int64_t> changes;
  for (const Interval& call : calls) {
    ++changes[call.start];
    --changes[call.end];
  }
  std::vector<ExposedPiece> pieces;
  std::int64_t running = 0;
  Nanos since{};
  for (const auto& [time, change] : changes) {
    if (running > 0) {
      steady.for_each_inside({since, time}, [&](Interval inside) {
        compute.for_each_outside(inside, [&](Interval exposed) {
          pieces.push_back({exposed, running});
        });
      });
    }
    running += change;
    since = time;
  }

  const Nanos shortest = shortest_exact(pieces, kSpareExactPieces + 2 * calls.size());
  std::vector<Exposure> curve;
  Nanos total{};
  const auto mark = [&](Nanos time) {
    if (curve.empty() || curve.back().time < time) curve.push_back({time, total});
  };
  auto piece = pieces.begin();
  for (const auto& [time, change] : changes) {
    for (; piece != pieces.end() && piece->end <= time; ++piece) {
      const bool exact = piece->length() >= shortest;
      if (exact) mark(piece->start);
      total += piece->length() / piece->running;
      if (exact) mark(piece->end);
    }
    mark(time);
  }
  return curve;
}

}  // namespace laptime
