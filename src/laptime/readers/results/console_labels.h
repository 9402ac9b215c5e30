// The "Label: value" lines of serving benchmarks' console output, under the keys of their JSON.
#pragma once

#include "laptime/readers/results/pasted.h"
#include "laptime/readers/results/quantity.h"

namespace laptime {

struct LabelledLine {
  std::string key;
  std::string value;
  std::optional<TypedUnit> unit;  ///< The label's.
  const PastedLine* line = nullptr;
};

/// Nothing unless the line has a label that is known.
std::optional<LabelledLine> labelled_line(const PastedLine& line);

}  // namespace laptime
