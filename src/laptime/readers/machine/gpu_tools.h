// The output of the vendors' GPU tools.
#pragma once

#include "laptime/model/machine/gpu.h"

namespace laptime {

/// The text of `nvidia-smi --query-gpu=... --format=csv`. Of a GPU's several rows, the last counts,
/// with the throttling of all.
std::vector<Gpu> read_nvidia_smi(std::string_view text);

/// Whether the text is that, and not another table that has a column of names.
bool is_nvidia_smi(std::string_view text);

/// The JSON of `amd-smi static`, `metric` or `list`, or of `rocm-smi`, or of several of them in
/// turn.
std::vector<Gpu> read_amd_smi(std::string_view text);

/// The number at the front of "700.00 W" or "(132Mhz)"; nothing for "[N/A]".
std::optional<double> leading_number(std::string_view text);

}  // namespace laptime
