// The colour of each kind of time, which is the same in every chart.
#pragma once

#include "laptime/model/profile/collectives.h"
#include "laptime/report/chart.h"

namespace laptime {

constexpr Hue kWaitingHue = Hue::kRed;

constexpr Hue hue_of(Category category) {
  switch (category) {
    case Category::kGemm: return Hue::kBlue;
    case Category::kAttention: return Hue::kGreen;
    case Category::kConvolution: return Hue::kSky;
    case Category::kComm: return Hue::kOrange;
    case Category::kCopy: return Hue::kPink;
    case Category::kIdle: return Hue::kGrey;
    default: return Hue::kYellow;
  }
}

inline Hue hue_of(const Signature& key) {
  if (is_waiting(key)) return kWaitingHue;
  return hue_of(key.category);
}

/// Returns the legend, which has every hue that `hue_of` gives.
inline std::vector<LegendEntry> category_keys() {
  using enum Category;
  return {{"gemm", hue_of(kGemm)},
          {"attention", hue_of(kAttention)},
          {"convolution", hue_of(kConvolution)},
          {"other compute", hue_of(kOther)},
          {"comm", hue_of(kComm)},
          {"waiting for other ranks", kWaitingHue},
          {"copy", hue_of(kCopy)},
          {"idle", hue_of(kIdle)}};
}

}  // namespace laptime
