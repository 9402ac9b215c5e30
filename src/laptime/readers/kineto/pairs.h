// Joins spans that a trace writes as two events, a begin and an end.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "laptime/model/trace/trace.h"

namespace laptime::kineto {

/// Identifies a row of a Trace. Tables are numbered in the order of `for_each_table`.
struct RowLocation {
  std::size_t table = 0;
  std::size_t row = 0;
};

/// The begin or the end of a span.
struct SpanEdge {
  std::string track;  ///< An end closes the latest begin of its track that is still open.
  Nanos time{};
  bool is_begin = false;
  std::optional<RowLocation> location;  ///< A begin's row, if its kind of span is kept.
};

class SpanEdges {
 public:
  explicit SpanEdges(const std::shared_ptr<Pager>& pager) : edges_(pager) {}

  void add(const SpanEdge& edge);
  /// Gives each begin's row its end, and removes the rows that have none. Returns how many spans
  /// lack a begin or an end.
  std::size_t join(Trace& trace) &&;

 private:
  struct Edge {
    std::uint64_t track;  // a hash, since each asynchronous span has a track of its own
    Nanos time;
    bool is_begin;
    std::optional<RowLocation> location;
  };

  PagedTable<Edge> edges_;
};

/// Returns the number of rows in each table.
std::vector<std::size_t> table_sizes(const Trace& trace);

}  // namespace laptime::kineto
