// Finds which span encloses which, in a table that is sorted by lane and start.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "laptime/model/trace/trace.h"

namespace laptime {

/// A position in one of a Trace's tables.
using Row = std::uint32_t;
constexpr Row kNoRow = std::numeric_limits<Row>::max();

template <typename SpanType>
class Nesting {
 public:
  explicit Nesting(const std::vector<SpanType>& spans) : spans_(spans) {
    // Start and duration are rounded apart, so a child can seem to outlast its parent by this.
    constexpr Nanos kRounding = 1us;
    parents_.reserve(spans.size());
    for (const Span& span : spans) {
      // The parent is the span before this one, or one of that span's ancestors.
      Row parent = kNoRow;
      if (!parents_.empty() && spans[parents_.size() - 1].lane == span.lane) {
        parent = static_cast<Row>(parents_.size() - 1);
      }
      while (parent != kNoRow &&
             (spans[parent].end <= span.start || spans[parent].end + kRounding < span.end)) {
        parent = parents_[parent];
      }
      parents_.push_back(parent);
    }
  }

  [[nodiscard]] Row parent(Row row) const { return parents_[row]; }

  /// Returns the innermost span in which `inner`, a span of another table, begins.
  [[nodiscard]] Row around(const Span& inner) const {
    const auto after = std::partition_point(spans_.begin(), spans_.end(), [&](const Span& span) {
      if (span.lane != inner.lane) return span.lane < inner.lane;
      return span.start <= inner.start;
    });
    if (after == spans_.begin() || std::prev(after)->lane != inner.lane) return kNoRow;
    auto row = static_cast<Row>(after - spans_.begin() - 1);
    while (row != kNoRow && spans_[row].end <= inner.start && spans_[row].end < inner.end) {
      row = parents_[row];
    }
    return row;
  }

 private:
  const std::vector<SpanType>& spans_;
  std::vector<Row> parents_;
};

}  // namespace laptime
