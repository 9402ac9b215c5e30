// A mean in which each value has a weight.
#pragma once

#include <optional>

namespace laptime {

/// The mean is unknown until a value has been added.
class WeightedMean {
 public:
  /// Ignores a value that is absent.
  void add(std::optional<double> value, double weight) {
    if (!value) return;
    total_ += *value * weight;
    weight_ += weight;
  }
  [[nodiscard]] std::optional<double> mean() const {
    if (weight_ > 0) return total_ / weight_;
    return std::nullopt;
  }

 private:
  double total_ = 0;
  double weight_ = 0;
};

}  // namespace laptime
