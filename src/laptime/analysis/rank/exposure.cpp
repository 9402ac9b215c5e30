#include "laptime/analysis/rank/exposure.h"

#include <map>

namespace laptime {
namespace {

constexpr std::size_t kSpareExactPieces = 256;

/// A time in which no compute runs, and `running` collectives do.
struct BarePiece : Interval {
  std::int64_t running;
};

/// The length from which on pieces keep their own points.
Nanos shortest_exact(const std::vector<BarePiece>& pieces, std::size_t most) {
  if (pieces.size() <= most) return 0ns;
  std::vector<Nanos> lengths;
  lengths.reserve(pieces.size());
  for (const BarePiece& piece : pieces) lengths.push_back(piece.length());
  const auto cut = lengths.begin() + static_cast<std::ptrdiff_t>(most);
  std::ranges::nth_element(lengths, cut, std::greater());
  return *cut + 1ns;
}

}  // namespace

std::vector<Exposure> exposure_curve(std::span<const Interval> calls, const Windows& compute,
                                     const Windows& steady) {
  std::map<Nanos, std::int64_t> changes;
  for (const Interval& call : calls) {
    ++changes[call.start];
    --changes[call.end];
  }
  std::vector<BarePiece> pieces;
  std::int64_t running = 0;
  Nanos since{};
  for (const auto& [time, change] : changes) {
    if (running > 0) {
      steady.for_each_inside({since, time}, [&](Interval inside) {
        compute.for_each_outside(inside, [&](Interval bare) { pieces.push_back({bare, running}); });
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
