// What the four forms of llama-bench's output share.
#pragma once

#include "laptime/readers/results/typed_number.h"

namespace laptime {

/// A test's cells by their headings, or its members as text.
using LlamaRow = std::map<std::string, std::string>;

/// Nothing if it has no test or no rate.
std::optional<Run> llama_result(const LlamaRow& row, const PrintedNumbers& numbers);

}  // namespace laptime
