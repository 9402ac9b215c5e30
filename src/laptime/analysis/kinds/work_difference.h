// Tells whether two steps do the same work, whatever their shapes, and names what one adds.
#pragma once

#include "laptime/analysis/kinds/step_work.h"

namespace laptime {

/// Returns whether `step` does enough beyond `other` to matter.
bool adds_work(const StepWork& step, const StepWork& other);

struct AddedWork {
  std::string name;       ///< "checkpoint", "evaluation", an annotation or an operator.
  bool is_known = false;  ///< It is of a sort that loops do from time to time.
};

/// Names the most of what `step` does beyond `other`.
AddedWork added_work(const StepWork& step, const StepWork& other);

}  // namespace laptime
