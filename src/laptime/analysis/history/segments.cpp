// This is optimal partitioning, with the pruning of Killick, Fearnhead and Eckley's PELT.
#include "laptime/analysis/history/segments.h"

#include <algorithm>
#include <limits>

namespace laptime {
namespace {

// Over fewer points, a slope cannot be told from a step or two.
constexpr std::size_t kMinPointsInDrift = 12;

/// Sums over the points before some index.
struct RunningSums {
  double x = 0;
  double y = 0;
  double xx = 0;
  double xy = 0;
  double yy = 0;
};

struct SegmentCost {
  double cost = 0;
  bool drifts = false;
};

std::vector<RunningSums> running_sums(const SeriesPoints& points) {
  std::vector<RunningSums> sums(1);
  const double origin = median(points.values).value();  // so that the squares keep their digits
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double x = points.positions[i];
    const double y = points.values[i] - origin;
    const RunningSums last = sums.back();
    sums.push_back({last.x + x, last.y + y, last.xx + x * x, last.xy + x * y, last.yy + y * y});
  }
  return sums;
}

SegmentCost cost_of_segment(const RunningSums& from, const RunningSums& to, std::size_t size,
                            double penalty) {
  const double per_point = 1 / static_cast<double>(size);
  const double x = to.x - from.x;
  const double y = to.y - from.y;
  const double flat = to.yy - from.yy - y * y * per_point;
  if (size < kMinPointsInDrift) return {flat, false};
  const double covariance = to.xy - from.xy - x * y * per_point;
  const double gain = covariance * covariance / (to.xx - from.xx - x * x * per_point);
  if (gain <= kCostOfSlope * penalty) return {flat, false};
  return {flat - gain + kCostOfSlope * penalty, true};
}

}  // namespace

FittedSegment flat_segment(const SeriesPoints& points, std::size_t first, std::size_t end) {
  const double level = mean(std::span(points.values).subspan(first, end - first)).value();
  return {first, end, {.mean_y = level}};
}

std::vector<FittedSegment> best_segments(const SeriesPoints& points, double penalty) {
  struct Best {
    double cost = 0;
    std::size_t last_start = 0;
    bool drifts = false;
  };
  const std::vector<RunningSums> sums = running_sums(points);
  std::vector<Best> best(points.size() + 1);
  std::vector<std::pair<std::size_t, double>> starts;  // each with its cost up to here
  for (std::size_t end = 1; end <= points.size(); ++end) {
    starts.emplace_back(end - 1, 0);
    Best& own = best[end] = {.cost = std::numeric_limits<double>::infinity()};
    for (auto& [start, cost] : starts) {
      const SegmentCost last = cost_of_segment(sums[start], sums[end], end - start, penalty);
      cost = best[start].cost + last.cost + penalty;
      if (cost < own.cost) own = {cost, start, last.drifts};
    }
    // A start that is behind by more than a new segment costs can never catch up.
    const double hopeless = own.cost + (1 + kCostOfSlope) * penalty;
    std::erase_if(starts, [&](const auto& start) {
      return start.second > hopeless && end - start.first >= kMinPointsInDrift;
    });
  }
  std::vector<FittedSegment> segments;
  for (std::size_t end = points.size(); end > 0; end = best[end].last_start) {
    FittedSegment& segment = segments.emplace_back(flat_segment(points, best[end].last_start, end));
    if (!best[end].drifts) continue;
    segment.line = fit_line(std::span(points.positions).subspan(segment.first, segment.size()),
                            std::span(points.values).subspan(segment.first, segment.size()))
                       .value();
  }
  std::ranges::reverse(segments);
  return segments;
}

}  // namespace laptime
