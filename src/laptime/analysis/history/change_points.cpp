// The series is cut into segments, at several prices for a cut. Of those fits, the one is taken
// that Schwarz's criterion prefers, with noise that may carry over from one run to the next;
// otherwise a machine's slow wandering would be many changes. Outliers are found against that fit,
// and it is made again without them.
#include "laptime/analysis/history/change_points.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "laptime/analysis/history/segments.h"

namespace laptime {
namespace {

using FittedSegments = std::vector<FittedSegment>;

// A cut costs this many times the logarithm of the series' length, and at least the second figure.
// About 1 in 100 unchanged series then has an alarm.
constexpr double kCostOfCut = 3;
constexpr double kMinCostOfCut = 14;
// Each price of a cut is this many times the last.
constexpr double kPriceFactor = 2.5;
// With more than this, the noise would stand in for any change.
constexpr double kMaxCorrelation = 0.8;
// Noise is taken to be at least this share of the least size, however well the runs agree.
constexpr double kMinNoiseOfSize = 0.1;
// In standard deviations.
constexpr double kOutlierDeviations = 3.3;
constexpr double kMinDeviationsOfJump = 4;
// Machines wander, so a drift counts from this many times the noise, and the least size.
constexpr double kMinSizesOfDrift = 2;
// A level that goes away again within fewer runs is a disturbance, such as a busy afternoon.
constexpr std::size_t kMinLastingRuns = 5;
// At an end of the series, it cannot be seen to go away, and this many runs must do.
constexpr std::size_t kMinRunsAtEnd = kMinRunsForChange / 2;
constexpr std::size_t kMaxFits = 5;
// The share of the probability of a change's place that is left out at each end of its range.
constexpr double kTailOfPlace = 0.01;

/// Steps and outliers move few of the differences between neighbours. The upper quartile, unlike
/// the median, also sees noise that shows in few runs, as with rounded times.
double noise_of_differences(std::span<const double> values) {
  constexpr double kMedianOfDifference = 0.954;  // in standard deviations of one value
  constexpr double kMedianOfDeviation = 0.6745;
  constexpr double kQuartileOfDifference = 1.627;
  std::vector<double> distances;
  for (std::size_t i = 1; i < values.size(); ++i) {
    distances.push_back(std::abs(values[i] - values[i - 1]));
  }
  const Distribution sorted(distances);
  const double by_median = sorted.percentile(50).value_or(0) / kMedianOfDifference;
  if (values.size() < kMinRunsForChange) {
    // Among so few, one outlier makes most of the differences.
    const double middle = median({values.begin(), values.end()}).value();
    distances.clear();
    for (const double value : values) distances.push_back(std::abs(value - middle));
    return median(distances).value() / kMedianOfDeviation;
  }
  return std::max(by_median, sorted.percentile(75).value() / kQuartileOfDifference);
}

class ChangeFinder {
 public:
  ChangeFinder(std::span<const double> values, const ChangeLimits& limits)
      : values_(values),
        min_size_(limits.min_size),
        cut_cost_(
            std::max(kCostOfCut * std::log(static_cast<double>(values.size())), kMinCostOfCut) +
            2 * std::log(static_cast<double>(limits.series))),
        is_disturbed_(values.size()) {
    fit_.outliers.resize(values.size());
    set_noise(noise_of_differences(values));
  }

  SeriesFit run() && {
    if (values_.size() < kMinRunsForChange) {
      fit_few();
      return std::move(fit_);
    }
    mark_spikes();
    for (std::size_t fits = 1;; ++fits) {
      gather_points();
      segments_ = preferred_segments();
      const bool has_disturbances = mark_disturbances();
      join_small_steps();
      set_levels();
      const std::vector<bool> outliers = outliers_of_fit();
      if (fits == kMaxFits || (!has_disturbances && outliers == fit_.outliers)) break;
      if (std::ranges::count(outliers, false) < std::ssize(values_) / 2) break;
      fit_.outliers = outliers;
    }
    list_changes();
    return std::move(fit_);
  }

 private:
  void set_noise(double noise) {
    fit_.noise = noise;
    scale_ = std::max(noise, kMinNoiseOfSize * min_size_);
  }

  [[nodiscard]] bool is_far(double value, double level) const {
    return std::abs(value - level) > std::max(kOutlierDeviations * scale_, min_size_);
  }

  /// A disturbance only ever slows a run, so the level is the lower median.
  void fit_few() {
    std::vector<double> sorted(values_.begin(), values_.end());
    std::ranges::sort(sorted);
    const double level = sorted[(sorted.size() - 1) / 2];
    fit_.levels.assign(values_.size(), level);
    for (std::size_t i = 0; i < values_.size(); ++i) fit_.outliers[i] = is_far(values_[i], level);
  }

  /// A running median keeps steps, and passes over one or two runs that stand out.
  void mark_spikes() {
    constexpr std::size_t kWindow = 5;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const std::size_t first = std::min(i - std::min(i, kWindow / 2), values_.size() - kWindow);
      const std::span<const double> near = values_.subspan(first, kWindow);
      fit_.outliers[i] = is_far(values_[i], median({near.begin(), near.end()}).value());
    }
    if (std::ranges::count(fit_.outliers, false) == 0) fit_.outliers.flip();
  }

  void gather_points() {
    points_ = {};
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (fit_.outliers[i]) continue;
      points_.positions.push_back(static_cast<double>(i));
      points_.values.push_back(values_[i]);
    }
  }

  [[nodiscard]] std::size_t position(std::size_t point) const {
    return static_cast<std::size_t>(points_.positions[point]);
  }

  [[nodiscard]] std::vector<double> residuals(const FittedSegments& segments) const {
    std::vector<double> errors;
    for (const FittedSegment& segment : segments) {
      for (std::size_t i = segment.first; i < segment.end; ++i) {
        errors.push_back(points_.values[i] - segment.line.at(points_.positions[i]));
      }
    }
    return errors;
  }

  /// Less is better.
  [[nodiscard]] double criterion(const FittedSegments& segments) const {
    const std::vector<double> errors = residuals(segments);
    const auto count = static_cast<double>(errors.size());
    const double squares = std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0);
    const double products =
        std::inner_product(errors.begin() + 1, errors.end(), errors.begin(), 0.0);
    const double correlation =
        squares > 0 ? std::clamp(products / squares, 0.0, kMaxCorrelation) : 0;
    const double unexplained =
        squares * (1 + correlation * correlation) - 2 * correlation * products;
    const double least = std::pow(kMinNoiseOfSize * min_size_, 2);
    const auto slopes =
        static_cast<double>(std::ranges::count_if(segments, &FittedSegment::drifts));
    return count * std::log(std::max(unexplained / count, least)) +
           cut_cost_ * (static_cast<double>(segments.size()) + kCostOfSlope * slopes);
  }

  [[nodiscard]] FittedSegments preferred_segments() const {
    FittedSegments best{flat_segment(points_, 0, points_.size())};
    double least = criterion(best);
    double price = cut_cost_ * scale_ * scale_;
    while (true) {
      const FittedSegments segments = best_segments(points_, price);
      if (segments.size() == 1 && !segments[0].drifts()) return best;
      if (const double score = criterion(segments); score < least) {
        least = score;
        best = segments;
      }
      price *= kPriceFactor;
    }
  }

  /// Returns the step from the segment before this one.
  [[nodiscard]] double jump_into(std::size_t segment) const {
    const std::size_t first = segments_[segment].first;
    const double border = (points_.positions[first - 1] + points_.positions[first]) / 2;
    return segments_[segment].line.at(border) - segments_[segment - 1].line.at(border);
  }

  [[nodiscard]] bool is_disturbance(std::size_t segment) const {
    if (segments_.size() == 1) return false;
    const std::size_t size = segments_[segment].size();
    if (segment == 0 || segment + 1 == segments_.size()) return size < kMinRunsAtEnd;
    const double up = jump_into(segment);
    const double down = jump_into(segment + 1);
    if (size >= kMinLastingRuns || (up > 0) == (down > 0)) return false;
    // In a series of few runs, each level may be short. It is the shortest that went away.
    return size <= std::min(segments_[segment - 1].size(), segments_[segment + 1].size()) ||
           size < kMinRunsAtEnd;
  }

  bool mark_disturbances() {
    bool has_any = false;
    for (std::size_t k = 0; k < segments_.size(); ++k) {
      if (!is_disturbance(k)) continue;
      has_any = true;
      for (std::size_t i = position(segments_[k].first); i <= position(segments_[k].end - 1); ++i) {
        is_disturbed_[i] = true;
      }
    }
    return has_any;
  }

  /// The smallest goes first, so that several small steps add up to one that counts.
  void join_small_steps() {
    while (true) {
      std::optional<std::size_t> smallest;
      for (std::size_t k = 1; k < segments_.size(); ++k) {
        if (segments_[k - 1].drifts() || segments_[k].drifts()) continue;
        if (std::abs(jump_into(k)) < (smallest ? std::abs(jump_into(*smallest)) : min_size_)) {
          smallest = k;
        }
      }
      if (!smallest) return;
      segments_[*smallest - 1] =
          flat_segment(points_, segments_[*smallest - 1].first, segments_[*smallest].end);
      segments_.erase(segments_.begin() + static_cast<std::ptrdiff_t>(*smallest));
    }
  }

  void set_levels() {
    fit_.levels.resize(values_.size());
    for (const FittedSegment& segment : segments_) {
      const std::size_t first = segment.first == 0 ? 0 : position(segment.first);
      const std::size_t end =
          segment.end == points_.size() ? values_.size() : position(segment.end);
      for (std::size_t i = first; i < end; ++i) {
        fit_.levels[i] = segment.line.at(static_cast<double>(i));
      }
    }
    const std::vector<double> errors = residuals(segments_);
    const double squares = std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0);
    if (errors.size() > segments_.size()) {
      set_noise(std::sqrt(squares / static_cast<double>(errors.size() - segments_.size())));
    }
  }

  /// A run that was left out just before a step may belong to either level.
  [[nodiscard]] std::vector<bool> outliers_of_fit() const {
    std::vector<bool> outliers(values_.size());
    double next_level = fit_.levels.back();
    for (std::size_t i = values_.size(); i-- > 0;) {
      outliers[i] = is_disturbed_[i] ||
                    (is_far(values_[i], fit_.levels[i]) && is_far(values_[i], next_level));
      if (!fit_.outliers[i]) next_level = fit_.levels[i];
    }
    return outliers;
  }

  /// Weighs each place between the two segments' outer ends by how well their lines fit with it.
  [[nodiscard]] ChangePoint step_into(std::size_t segment) const {
    const FittedSegment& before = segments_[segment - 1];
    const FittedSegment& after = segments_[segment];
    std::vector<double> weights{0};
    for (std::size_t i = before.first + 1; i + 1 < after.end; ++i) {
      const auto error = [&](const FittedSegment& side) {
        return std::pow((points_.values[i] - side.line.at(points_.positions[i])) / scale_, 2);
      };
      weights.push_back(weights.back() + (error(after) - error(before)) / 2);
    }
    const double greatest = std::ranges::max(weights);
    double total = 0;
    for (double& weight : weights) weight = total += std::exp(weight - greatest);
    const auto point_at = [&](double share) {
      const auto found = std::ranges::lower_bound(weights, share * total);
      return before.first + 1 + static_cast<std::size_t>(found - weights.begin());
    };
    return {.at = position(point_at(0.5)),
            .earliest = position(point_at(kTailOfPlace) - 1) + 1,
            .latest = position(point_at(1 - kTailOfPlace)),
            .size = jump_into(segment),
            .sharpness = std::abs(jump_into(segment)) / scale_};
  }

  /// Beside a drift, a cut may be no more than a change of slope.
  [[nodiscard]] bool is_step(std::size_t segment) const {
    const FittedSegment& before = segments_[segment - 1];
    const FittedSegment& after = segments_[segment];
    if (!before.drifts() && !after.drifts()) return true;
    // The end of a fitted line has four times the variance of its middle.
    const auto variance = [](const FittedSegment& side) {
      return (side.drifts() ? 4 : 1) / static_cast<double>(side.size());
    };
    const double error = scale_ * std::sqrt(variance(before) + variance(after));
    return std::abs(jump_into(segment)) >= std::max(min_size_, kMinDeviationsOfJump * error);
  }

  void add_drift(std::size_t segment) {
    const std::size_t first = position(segments_[segment].first);
    const std::size_t last = position(segments_[segment].end - 1);
    ChangePoint drift{first, first, last, true, fit_.levels[last] - fit_.levels[first]};
    if (segment > 0 && !is_step(segment)) drift.size += jump_into(segment);
    const bool has_flat_after = segment + 1 < segments_.size() && !segments_[segment + 1].drifts();
    if (has_flat_after && !is_step(segment + 1)) drift.size += jump_into(segment + 1);
    std::vector<ChangePoint>& changes = fit_.changes;
    const bool goes_on = segment > 0 && segments_[segment - 1].drifts() &&
                         changes.back().is_drift && (changes.back().size > 0) == (drift.size > 0);
    if (goes_on) {
      changes.back().latest = last;
      changes.back().size += drift.size;
    } else {
      changes.push_back(drift);
    }
    changes.back().sharpness = std::abs(changes.back().size) / scale_;
  }

  void list_changes() {
    for (std::size_t k = 0; k < segments_.size(); ++k) {
      if (k > 0 && is_step(k)) fit_.changes.push_back(step_into(k));
      if (segments_[k].drifts()) add_drift(k);
    }
    std::erase_if(fit_.changes, [&](const ChangePoint& change) {
      const double least =
          change.is_drift ? kMinSizesOfDrift * std::max(min_size_, scale_) : min_size_;
      return std::abs(change.size) < least;
    });
    std::ranges::stable_sort(fit_.changes, {}, &ChangePoint::at);
  }

  std::span<const double> values_;
  double min_size_;
  double cut_cost_;
  double scale_ = 0;  // the noise, or its floor
  std::vector<bool> is_disturbed_;
  SeriesPoints points_;
  FittedSegments segments_;
  SeriesFit fit_;
};

}  // namespace

SeriesFit find_change_points(std::span<const double> values, const ChangeLimits& limits) {
  return ChangeFinder(values, limits).run();
}

}  // namespace laptime
