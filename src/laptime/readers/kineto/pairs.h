// Joins spans that a trace writes as two events, a begin and an end.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "laptime/model/trace/trace.h"

namespace laptime::kineto {

/// A row of a Trace, by the position of its table in `for_each_table`.
struct RowPlace {
  std::size_t table = 0;
  std::size_t row = 0;
};

struct SpanEdge {
  std::string track;  ///< An end closes the latest begin of its track that is still open.
  Nanos time{};
  bool is_begin = false;
  std::optional<RowPlace> place;  ///< Of a begin, if its span is of a kind that is kept.
};

/// Gives each begin's row its end, and removes those that have none. Returns how many spans lack
/// one edge.
std::size_t join_edges(std::vector<SpanEdge> edges, Trace& trace);

/// The number of rows in each table.
std::vector<std::size_t> table_sizes(const Trace& trace);

}  // namespace laptime::kineto
