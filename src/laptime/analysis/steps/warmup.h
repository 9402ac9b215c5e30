// The rules for warm-up, for the steps of a trace and of a log alike.
//
// Warm-up is told by time: it is the leading steps that are clearly slower than the steps after
// them. It is never all of the steps, and it is most of them only where something shows why.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "laptime/base/time.h"
#include "laptime/base/warning.h"

namespace laptime {

/// Counts the leading steps that are each clearly slower than the median of the steps after them.
std::size_t count_slow_leading_steps(const std::vector<Nanos>& durations);

/// Counts the leading steps that are warm-up. `is_setup` says whether the step at a position shows
/// why it was slow, as by compiling. It is asked only if most of the steps seem to be warm-up.
std::size_t count_warmup(const std::vector<Nanos>& durations,
                         const std::function<bool(std::size_t)>& is_setup);

/// Counts the warm-up of one process in a log. Unlike a trace, a log cannot show why a step was
/// slow, and may have mistimed its first steps.
std::size_t count_logged_warmup(std::vector<Nanos> durations);

/// Returns the warning that `--skip` would leave none of `steps`. `noun` is its word for a step.
Warning skip_too_large(std::size_t skip, std::size_t steps, std::string_view noun);

}  // namespace laptime
