// Sorting with CUB.
#include <cub/device/device_segmented_radix_sort.cuh>

#include "backends/gpu/runtime.h"
#include "backends/gpu/sort.h"

namespace laptime::bench {

void sort_rows(const SortJob& job, void* work, std::size_t& work_bytes) {
  check(cub::DeviceSegmentedRadixSort::SortPairsDescending(
            work, work_bytes, job.keys, job.sorted_keys, job.values, job.sorted_values, job.count,
            job.rows, job.offsets, job.offsets + 1),
        "cannot sort");
}

}  // namespace laptime::bench
