// Reads the "Label: value" lines of serving benchmarks' console output, under the keys that the
// same figures have in the tools' JSON.
#pragma once

#include "laptime/readers/results/pasted.h"
#include "laptime/readers/results/quantity.h"

namespace laptime {

struct LabelledLine {
  std::string key;
  std::string value;
  std::optional<TypedUnit> unit;  ///< As the label states it.
  const PastedLine* line = nullptr;
};

/// Returns nothing unless the line has a known label.
std::optional<LabelledLine> labelled_line(const PastedLine& line);

}  // namespace laptime
