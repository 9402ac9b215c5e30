// What the host's memory and caches can hold.
#pragma once

#include <cstddef>

namespace laptime::bench {

/// Returns what can be allocated without swapping, or passing a limit of this process's control
/// group.
std::size_t free_memory_bytes();

/// Returns the total size of all second- and third-level caches.
std::size_t cache_bytes();

}  // namespace laptime::bench
