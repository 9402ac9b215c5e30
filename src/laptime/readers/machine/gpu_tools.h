// Reads the output of the vendors' GPU tools: nvidia-smi, amd-smi and rocm-smi.
#pragma once

#include "laptime/model/machine/gpu.h"

namespace laptime {

/// Reads the output of `nvidia-smi --query-gpu=... --format=csv`. Of a GPU's several rows the last
/// counts, with the throttling of all of them.
std::vector<Gpu> read_nvidia_smi(std::string_view text);

/// Tells whether the text is that output, and not another table that has a column of names.
bool is_nvidia_smi(std::string_view text);

/// Reads the JSON of `amd-smi static`, `metric` or `list`, or of `rocm-smi`, or of several of them
/// one after another.
std::vector<Gpu> read_amd_smi(std::string_view text);

/// Returns the number at the front of "700.00 W" or "(132Mhz)", and nothing for "[N/A]".
std::optional<double> leading_number(std::string_view text);

}  // namespace laptime
