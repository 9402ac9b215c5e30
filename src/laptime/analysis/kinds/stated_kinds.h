// The kinds of a server's steps, from what their annotations state.
#pragma once

#include "laptime/analysis/serving/step_names.h"
#include "laptime/model/steps/kinds.h"

namespace laptime {

struct StatedKinds {
  std::vector<StepKind> kinds;
  std::vector<std::uint32_t> kind_of;  ///< For each step, an index into `kinds`.
  std::vector<double> sizes;           ///< Of each step, in its kind's unit.
};

StatedKinds kinds_of_stated(std::span<const ServerStep> stated);

}  // namespace laptime
