#include "laptime/readers/kineto/pairs.h"

#include <algorithm>
#include <map>

#include "laptime/base/check.h"

namespace laptime::kineto {

std::vector<std::size_t> table_sizes(const Trace& trace) {
  std::vector<std::size_t> sizes;
  for_each_table([&](auto table) { sizes.push_back((trace.*table).size()); });
  return sizes;
}

std::size_t join_edges(std::vector<SpanEdge> edges, Trace& trace) {
  constexpr Nanos kNoEnd = Nanos::min();
  // The sort is stable because only the file's order separates an end and a begin at the same time.
  std::ranges::stable_sort(edges, {}, &SpanEdge::time);
  std::map<std::size_t, std::vector<std::pair<std::size_t, Nanos>>> ends;  // by table: row, end
  std::map<std::string_view, std::vector<const SpanEdge*>> open;
  std::size_t unpaired = 0;
  for (const SpanEdge& edge : edges) {
    std::vector<const SpanEdge*>& begins = open[edge.track];
    if (edge.is_begin) {
      begins.push_back(&edge);
    } else if (begins.empty()) {
      ++unpaired;
    } else {
      if (const auto location = begins.back()->location) {
        ends[location->table].emplace_back(location->row, edge.time);
      }
      begins.pop_back();
    }
  }
  for (const auto& [track, begins] : open) {
    for (const SpanEdge* begin : begins) {
      if (!begin->location) continue;
      ends[begin->location->table].emplace_back(begin->location->row, kNoEnd);
      ++unpaired;
    }
  }
  std::size_t position = 0;
  for_each_table([&](auto table) {
    const auto found = ends.find(position++);
    if (found == ends.end()) return;
    auto& rows = trace.*table;
    for (const auto& [row, end] : found->second) {
      CHECK(row < rows.size());
      rows[row].end = end;
    }
    std::erase_if(rows, [&](const Span& span) { return span.end == kNoEnd; });
  });
  return unpaired;
}

}  // namespace laptime::kineto
