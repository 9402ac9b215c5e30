// Reads tables whose columns are the keys of vLLM's or SGLang's results, as scripts gather them.
#pragma once

#include "laptime/readers/results/grid.h"

namespace laptime {

/// Tells whether the columns are named as those keys, and so have vLLM's units without saying so.
bool has_serving_keys(const Grid& grid);

std::vector<Run> read_serving_table(const Grid& grid);

}  // namespace laptime
