// A diff's lines in words.
#pragma once

#include "laptime/explain/match.h"

namespace laptime {

/// Names what the line's sides share, then what sets them apart:
/// "addmm 8192x8960x1536: bf16 -> fp32".
std::string line_label(const DiffLine& line);

/// Returns "4", or "4 -> 8". It is empty for idle time and for waiting.
std::string calls_label(const DiffLine& line);

}  // namespace laptime
