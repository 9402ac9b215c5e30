// A mean in which each value has a weight.
#pragma once

#include <optional>

#include "laptime/base/time.h"

namespace laptime {

/// It is unknown until it has a value.
class WeightedMean {
 public:
  void add(std::optional<double> value, double weight) {
    if (!value) return;
    total_ += *value * weight;
    weight_ += weight;
  }
  [[nodiscard]] std::optional<double> value() const {
    return weight_ > 0 ? std::optional(total_ / weight_) : std::nullopt;
  }
  [[nodiscard]] std::optional<Nanos> time() const {
    return weight_ > 0 ? std::optional(to_nanos(total_ / weight_)) : std::nullopt;
  }

 private:
  double total_ = 0;
  double weight_ = 0;
};

}  // namespace laptime
