// Sorting with rocPRIM.
#include <rocprim/device/device_segmented_radix_sort.hpp>

#include "backends/gpu/runtime.h"
#include "backends/gpu/sort.h"

namespace laptime::bench {

void sort_rows(const SortJob& job, void* work, std::size_t& work_bytes) {
  check(rocprim::segmented_radix_sort_pairs_desc(
            work, work_bytes, job.keys, job.sorted_keys, job.values, job.sorted_values,
            static_cast<unsigned>(job.count), static_cast<unsigned>(job.rows), job.offsets,
            job.offsets + 1),
        "cannot sort");
}

}  // namespace laptime::bench
