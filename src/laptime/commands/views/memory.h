// Device memory in reports.
#pragma once

#include "laptime/commands/views/common.h"

namespace laptime {

/// Describes the device that peaked highest. It is null if no allocator was traced.
Value memory_data(const Job& job);
/// Shows the peak, and what held it. The table has no rows if no allocator was traced.
Table memory_table(const Job& job, std::size_t top);

std::optional<Chart> memory_chart(const Job& job);

/// These compare the two runs' peaks. They give null, or nothing, unless both traced their
/// allocators.
Value memory_change_data(const Job& a, const Job& b);
std::optional<std::string> memory_change_text(const Job& a, const Job& b);

}  // namespace laptime
