// Fits causes from traces to a change that was measured without the profiler.
//
// The profiler slows the host, and a short trace has its own mix of steps. So what causes claim of
// idle time and of that mix is too large, and they give up what the other steps do not bear out.
// Time on the device stays as it was traced, and no cause ever grows.
#pragma once

#include "laptime/explain/diff.h"

namespace laptime {

/// `untraced` is the part of the diff's change that its traces do not show.
void scale_to_untraced(Nanos untraced, Diff& diff);

}  // namespace laptime
