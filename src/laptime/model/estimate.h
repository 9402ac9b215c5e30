// A time that was predicted, and not measured.
#pragma once

#include "laptime/base/time.h"

namespace laptime {

/// The true time is meant to lie from `low` to `high` in about nine cases of ten.
struct Estimate {
  Nanos time{};
  Nanos low{};
  Nanos high{};
};

}  // namespace laptime
