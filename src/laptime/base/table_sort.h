// Sorts a PagedTable of any size: pieces that fit in memory become sorted runs, which are then
// merged.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "laptime/base/paged_table.h"
#include "laptime/base/sorted.h"

namespace laptime {
namespace table_sort {

// A piece this large is sorted in the processor's cache.
constexpr std::size_t kPieceBytes = std::size_t{1} << 20U;
// Each run that is being merged needs a page in memory.
constexpr std::size_t kMaxMergedRuns = 128;

/// Sorts stably, in a time that depends on how far out of order the rows are. A profiler's mostly
/// lie near their places, or in a few long runs.
template <typename T>
void sort_piece(std::span<T> rows, const auto& before) {
  constexpr std::size_t kInsertedRows = 32;
  const auto at = [&](std::size_t row) {
    return rows.begin() + static_cast<std::ptrdiff_t>(std::min(row, rows.size()));
  };
  for (std::size_t row = 1; row < rows.size(); ++row) {
    if (row % kInsertedRows == 0 || !before(rows[row], rows[row - 1])) continue;
    const auto place = std::upper_bound(at(row - row % kInsertedRows), at(row), rows[row], before);
    std::rotate(place, at(row), at(row + 1));
  }
  for (std::size_t width = kInsertedRows; width < rows.size(); width *= 2) {
    for (std::size_t middle = width; middle < rows.size(); middle += 2 * width) {
      if (!before(rows[middle], rows[middle - 1])) continue;
      std::inplace_merge(
          std::upper_bound(at(middle - width), at(middle), rows[middle], before), at(middle),
          std::lower_bound(at(middle), at(middle + width), rows[middle - 1], before), before);
    }
  }
}

/// Sorts the pieces of `rows` that are out of order. Returns where each sorted run begins, and then
/// the table's size. Profilers write long sorted runs, which are only read.
template <typename T>
std::vector<std::size_t> make_runs(PagedTable<T>& rows, const auto& before) {
  constexpr std::size_t kPieceRows = kPieceBytes / sizeof(T);
  std::vector<std::size_t> starts{0};
  std::vector<T> piece;
  for (std::size_t first = 0; first < rows.size(); first += kPieceRows) {
    const std::size_t end = std::min(first + kPieceRows, rows.size());
    std::size_t next = first + 1;
    for (T last = rows[first]; next < end; ++next) {
      const T row = rows[next];
      if (before(row, last)) break;
      last = row;
    }
    if (next < end) {
      piece.clear();
      for (std::size_t row = first; row < end; ++row) piece.push_back(rows[row]);
      sort_piece(std::span(piece), before);
      for (std::size_t row = first; row < end; ++row) rows.edit(row) = piece[row - first];
    }
    if (first > 0 && before(rows[first], rows[first - 1])) starts.push_back(first);
  }
  starts.push_back(rows.size());
  return starts;
}

/// Moves the runs between `bounds` to the end of `merged`, in order.
template <typename T>
void merge_runs(PagedTable<T>& rows, std::span<const std::size_t> bounds, const auto& before,
                PagedTable<T>& merged) {
  struct Head {
    T value;
    std::size_t row;
    std::size_t run;
  };
  const auto is_later = [&](const Head& a, const Head& b) {
    return a.run > b.run ? !before(a.value, b.value) : before(b.value, a.value);
  };
  std::vector<Head> heap;
  for (std::size_t run = 0; run + 1 < bounds.size(); ++run) {
    heap.push_back({rows[bounds[run]], bounds[run], run});
  }
  std::make_heap(heap.begin(), heap.end(), is_later);
  while (!heap.empty()) {
    std::pop_heap(heap.begin(), heap.end(), is_later);
    Head head = heap.back();
    heap.pop_back();
    // Runs mostly overlap little, so many rows in turn come from one.
    while (true) {
      merged.push_back(head.value);
      rows.consumed(bounds[head.run], head.row);
      if (++head.row == bounds[head.run + 1]) break;
      head.value = rows[head.row];
      if (heap.empty() || !is_later(head, heap.front())) continue;
      heap.push_back(head);
      std::push_heap(heap.begin(), heap.end(), is_later);
      break;
    }
  }
}

}  // namespace table_sort

/// Sorts `rows` stably. `before` takes two rows.
template <typename T>
void stable_sort(PagedTable<T>& rows, const auto& before) {
  using table_sort::kMaxMergedRuns;
  std::vector<std::size_t> bounds = table_sort::make_runs(rows, before);
  while (bounds.size() > 2) {
    PagedTable<T> merged(rows.pager());
    std::vector<std::size_t> merged_bounds{0};
    for (std::size_t run = 0; run + 1 < bounds.size(); run += kMaxMergedRuns) {
      const std::size_t count = std::min(kMaxMergedRuns + 1, bounds.size() - run);
      table_sort::merge_runs(rows, std::span(bounds).subspan(run, count), before, merged);
      merged_bounds.push_back(merged.size());
    }
    rows = std::move(merged);
    bounds = std::move(merged_bounds);
  }
}

/// Sorts `rows` stably by `key`.
template <typename T, typename Key = std::identity>
void stable_sort_by(PagedTable<T>& rows, const Key& key = {}) {
  stable_sort(rows,
              [&](const T& a, const T& b) { return std::invoke(key, a) < std::invoke(key, b); });
}

}  // namespace laptime
