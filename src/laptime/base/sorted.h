// Sorting lists, and looking things up in them.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

namespace laptime {

/// Returns the rows whose `member` equals `value`. The rows must be sorted by that member.
template <typename Row, typename Value>
std::span<const Row> equal_range_by(const std::vector<Row>& rows, Value Row::*member, Value value) {
  return {std::ranges::lower_bound(rows, value, {}, member),
          std::ranges::upper_bound(rows, value, {}, member)};
}

/// Returns the first position from `first` to `end` that `is_before` rejects, or else `end`. The
/// search spreads out from `hint`, so it reads only rows that are near if the answer is.
inline std::size_t partition_point_near(std::size_t first, std::size_t end, std::size_t hint,
                                        const auto& is_before) {
  hint = std::clamp(hint, first, end);
  if (hint < end && is_before(hint)) {
    first = hint + 1;
    for (std::size_t reach = 1; hint + reach < end; reach *= 2) {
      if (is_before(hint + reach)) {
        first = hint + reach + 1;
      } else {
        end = hint + reach;
      }
    }
  } else {
    end = hint;
    for (std::size_t reach = 1; first + reach <= hint; reach *= 2) {
      if (is_before(hint - reach)) {
        first = hint - reach + 1;
      } else {
        end = hint - reach;
      }
    }
  }
  while (first < end) {
    const std::size_t middle = first + (end - first) / 2;
    if (is_before(middle)) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

/// Returns the position of the first row whose key is not less than `value`.
template <typename Key = std::identity>
std::size_t lower_bound_near(const auto& rows, std::size_t hint, const auto& value, Key key = {}) {
  return partition_point_near(0, rows.size(), hint,
                              [&](std::size_t i) { return std::invoke(key, rows[i]) < value; });
}

/// Returns the position of the first row whose key is greater than `value`.
template <typename Key = std::identity>
std::size_t upper_bound_near(const auto& rows, std::size_t hint, const auto& value, Key key = {}) {
  return partition_point_near(0, rows.size(), hint,
                              [&](std::size_t i) { return !(value < std::invoke(key, rows[i])); });
}

/// Calls `visit` with the first position and the end of each run of rows that have one `key`.
void for_each_group(const auto& rows, const auto& key, auto&& visit) {
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    while (end < rows.size() && std::invoke(key, rows[end]) == std::invoke(key, rows[first])) ++end;
    visit(first, end);
  }
}

/// Sorts `rows` stably by `key`. Events mostly come in order already, and then the sort and its
/// buffer are skipped.
template <typename Row>
void stable_sort_by(std::vector<Row>& rows, auto&& key) {
  if (!std::ranges::is_sorted(rows, {}, key)) std::ranges::stable_sort(rows, {}, key);
}

}  // namespace laptime
