// Device memory in reports.
#pragma once

#include "laptime/commands/views/common.h"

namespace laptime {

/// For the device that peaked highest; null if no allocator was traced.
Value memory_data(const Job& job);
/// The peak, and what held it. It has no rows if no allocator was traced.
Table memory_table(const Job& job, std::size_t top);

std::optional<Chart> memory_chart(const Job& job);

/// Null, or nothing, unless both runs traced their allocators.
Value memory_change_data(const Job& a, const Job& b);
std::optional<std::string> memory_change_text(const Job& a, const Job& b);

}  // namespace laptime
