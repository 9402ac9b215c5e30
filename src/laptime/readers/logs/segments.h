// Splits a rank's lines where they stop following one another, as they do at a restart.
#pragma once

#include <span>
#include <vector>

namespace laptime::logs {

/// Splits `items` between each two neighbours for which `is_break(before, after)` is true. No
/// segment is empty.
template <typename Item>
std::vector<std::span<Item>> split_into_segments(std::span<Item> items, const auto& is_break) {
  std::vector<std::span<Item>> segments;
  std::size_t start = 0;
  for (std::size_t end = 1; end <= items.size(); ++end) {
    if (end < items.size() && !is_break(items[end - 1], items[end])) continue;
    segments.push_back(items.subspan(start, end - start));
    start = end;
  }
  return segments;
}

}  // namespace laptime::logs
