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

/// Returns the position of the first row whose key is greater than `value`. It needs no search if
/// that position is `hint` or the next one, as it is when values come in order.
template <typename Row, typename Key = std::identity>
std::size_t upper_bound_near(const std::vector<Row>& rows, std::size_t hint, const auto& value,
                             Key key = {}) {
  const auto beyond = [&](std::size_t i) {
    return i >= rows.size() || value < std::invoke(key, rows[i]);
  };
  if (hint <= rows.size() && (hint == 0 || !beyond(hint - 1))) {
    if (beyond(hint)) return hint;
    if (beyond(hint + 1)) return hint + 1;
  }
  return static_cast<std::size_t>(std::ranges::upper_bound(rows, value, {}, key) - rows.begin());
}

/// Sorts `rows` stably by `key`. Events mostly come in order already, and then the sort and its
/// buffer are skipped.
template <typename Row>
void stable_sort_by(std::vector<Row>& rows, auto&& key) {
  if (!std::ranges::is_sorted(rows, {}, key)) std::ranges::stable_sort(rows, {}, key);
}

}  // namespace laptime
