#include "laptime/readers/kineto/pairs.h"

#include <algorithm>
#include <map>

namespace laptime::kineto {

std::vector<std::size_t> table_sizes(const Trace& trace) {
  std::vector<std::size_t> sizes;
  for_each_table([&](auto table) { sizes.push_back((trace.*table).size()); });
  return sizes;
}

std::size_t join_edges(std::vector<SpanEdge> edges, Trace& trace) {
  constexpr Nanos kNoEnd = Nanos::min();
  // Where times are equal, the file's order tells an end from the next begin.
  std::ranges::stable_sort(edges, {}, &SpanEdge::time);
  std::map<std::size_t, std::vector<std::pair<std::size_t, Nanos>>> ends;  // by table
  std::map<std::string_view, std::vector<const SpanEdge*>> open;
  std::size_t unpaired = 0;
  for (const SpanEdge& edge : edges) {
    std::vector<const SpanEdge*>& begins = open[edge.track];
    if (edge.is_begin) {
      begins.push_back(&edge);
    } else if (begins.empty()) {
      ++unpaired;
    } else {
      if (const auto place = begins.back()->place) {
        ends[place->table].emplace_back(place->row, edge.time);
      }
      begins.pop_back();
    }
  }
  for (const auto& [track, begins] : open) {
    for (const SpanEdge* begin : begins) {
      if (!begin->place) continue;
      ends[begin->place->table].emplace_back(begin->place->row, kNoEnd);
      ++unpaired;
    }
  }
  std::size_t position = 0;
  for_each_table([&](auto table) {
    const auto found = ends.find(position++);
    if (found == ends.end()) return;
    for (const auto& [row, end] : found->second) (trace.*table)[row].end = end;
    std::erase_if(trace.*table, [&](const Span& span) { return span.end == kNoEnd; });
  });
  return unpaired;
}

}  // namespace laptime::kineto
