// Finds which span encloses which, in a table that is sorted by lane and start.
#pragma once

#include <vector>

#include "laptime/base/seat.h"
#include "laptime/base/sorted.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

/// The rows that one lane has in a table.
struct LaneRows {
  std::size_t first = 0;
  std::size_t end = 0;
};

/// Searches the rows of one table, starting from where this thread's last search of the lane ended.
class LaneSearch {
 public:
  /// Returns the first of the lane's rows whose `member` is later than `time`, or else their end.
  [[nodiscard]] std::size_t first_after(const auto& table, LaneId lane, LaneRows rows, auto member,
                                        Nanos time) const {
    std::vector<std::size_t>& hints = hints_.mine();
    if (index_of(lane) >= hints.size()) hints.resize(index_of(lane) + 1);
    std::size_t& hint = hints[index_of(lane)];
    hint = partition_point_near(rows.first, rows.end, hint,
                                [&](std::size_t row) { return table[row].*member <= time; });
    return hint;
  }

 private:
  PerSeat<std::vector<std::size_t>> hints_;
};

template <typename SpanType>
class Nesting {
 public:
  explicit Nesting(const PagedTable<SpanType>& spans) : Nesting(spans, [](const Span&, Row) {}) {}

  /// Also calls `visit` with each span in turn, and the row of its parent.
  Nesting(const PagedTable<SpanType>& spans, auto&& visit)
      : spans_(spans), parents_(spans.pager()) {
    // Start and duration are rounded apart, so a child can seem to outlast its parent by this.
    constexpr Nanos kRounding = 1us;
    struct OpenSpan {
      Nanos end;
      Row row;
    };
    std::vector<OpenSpan> open;  // the span before this one, and its ancestors
    for (Row row = 0; row < spans.size(); ++row) {
      const Span span = spans[row];
      if (index_of(span.lane) >= lanes_.size()) {
        lanes_.resize(index_of(span.lane) + 1, {row, row});
        open.clear();
      }
      ++lanes_.back().end;
      while (!open.empty() &&
             (open.back().end <= span.start || open.back().end + kRounding < span.end)) {
        open.pop_back();
      }
      const Row parent = open.empty() ? kNoRow : open.back().row;
      parents_.push_back(parent);
      visit(span, parent);
      open.push_back({span.end, row});
    }
  }

  [[nodiscard]] Row parent(Row row) const { return parents_[row]; }

  /// Returns the innermost span in which `inner`, a span of another table, begins.
  [[nodiscard]] Row around(const Span& inner) const {
    if (index_of(inner.lane) >= lanes_.size()) return kNoRow;
    const LaneRows& lane = lanes_[index_of(inner.lane)];
    const std::size_t after =
        search_.first_after(spans_, inner.lane, lane, &Span::start, inner.start);
    if (after == lane.first) return kNoRow;
    auto row = static_cast<Row>(after - 1);
    while (row != kNoRow && spans_[row].end <= inner.start && spans_[row].end < inner.end) {
      row = parents_[row];
    }
    return row;
  }

 private:
  const PagedTable<SpanType>& spans_;
  PagedTable<Row> parents_;
  std::vector<LaneRows> lanes_;
  LaneSearch search_;
};

}  // namespace laptime
