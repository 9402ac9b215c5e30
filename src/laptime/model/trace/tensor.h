// A tensor's sizes, type and place in memory.
#pragma once

#include <span>

#include "laptime/model/trace/signature.h"

namespace laptime {

struct Tensor {
  Shape dims;
  Shape strides;  ///< Empty if unknown.
  std::string dtype;

  [[nodiscard]] double elements() const;
  /// Returns the size as stored, so an axis that is broadcast counts once.
  [[nodiscard]] std::optional<double> bytes() const;
};

double product(std::span<const std::int64_t> dims);

/// Returns how each of `tensors` lies in memory, such as "channels-last, contiguous"; empty if that
/// is unknown.
std::string layout_text(const std::vector<Tensor>& tensors);

}  // namespace laptime
