// The FFN's arithmetic on single elements.
#pragma once

#include "laptime/measure/bench/backend/device.h"

namespace laptime::bench {

LAPTIME_ANYWHERE float sigmoid(float gate) {
  return 1 / (1 + expf(-gate));
}

LAPTIME_ANYWHERE float swiglu(float gate, float up) {
  return gate * sigmoid(gate) * up;
}

struct SwigluSlopes {
  float gate;
  float up;
};

LAPTIME_ANYWHERE SwigluSlopes swiglu_slopes(float gate, float up, float slope) {
  const float open = sigmoid(gate);
  return {slope * up * open * (1 + gate * (1 - open)), slope * gate * open};
}

/// Returns ((0 + 1) + (2 + 3)) + ((4 + 5) + (6 + 7)), or its subtree of 1, 2 or 4 parts.
LAPTIME_ANYWHERE float tree_sum(const float* first, std::int64_t stride, std::int64_t parts) {
  if (parts == 1) return first[0];
  const auto pair = [=](int part) { return first[part * stride] + first[(part + 1) * stride]; };
  if (parts == 2) return pair(0);
  if (parts == 4) return pair(0) + pair(2);
  return (pair(0) + pair(2)) + (pair(4) + pair(6));
}

}  // namespace laptime::bench
