// What a user asks `predict` to change.
#pragma once

#include "laptime/analysis/predict/links.h"

namespace laptime {

struct SpeedUp {
  std::string name;
  double factor = 1;  ///< How many times as fast.
};

struct Changes {
  bool graphs = false;
  std::vector<SpeedUp> speed_ups;
  std::optional<std::string> dtype;
  double batch = 1;  ///< A factor on the whole job's.
  std::optional<std::string> device;
  std::optional<Layout> layout;
  Cluster cluster;
};

}  // namespace laptime
