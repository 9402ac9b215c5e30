// The vendor's segmented radix sort.
#pragma once

#include <cstddef>
#include <cstdint>

namespace laptime::bench {

struct SortJob {
  const std::uint32_t* keys;
  const int* values;
  std::uint32_t* sorted_keys;
  int* sorted_values;
  const int* offsets;  ///< One more than there are rows.
  int rows;
  int count;
};

/// Sorts each row stably, from the greatest key down. With a null `work`, it only sets the
/// `work_bytes` that it needs.
void sort_rows(const SortJob& job, void* work, std::size_t& work_bytes);

}  // namespace laptime::bench
