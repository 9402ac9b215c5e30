#include "laptime/readers/kineto/pairs.h"

#include <algorithm>
#include <map>

#include "laptime/base/check.h"
#include "laptime/base/hash.h"
#include "laptime/base/table_sort.h"

namespace laptime::kineto {

std::vector<std::size_t> table_sizes(const Trace& trace) {
  std::vector<std::size_t> sizes;
  for_each_table([&](auto table) { sizes.push_back((trace.*table).size()); });
  return sizes;
}

void SpanEdges::add(const SpanEdge& edge) {
  edges_.push_back({hash_text(edge.track), edge.time, edge.is_begin, edge.location});
}

std::size_t SpanEdges::join(Trace& trace) && {
  constexpr Nanos kNoEnd = Nanos::min();
  const auto set_end = [&](RowLocation location, Nanos end) {
    std::size_t position = 0;
    for_each_table([&](auto table) {
      if (position++ != location.table) return;
      CHECK(location.row < (trace.*table).size());
      (trace.*table).edit(location.row).end = end;
    });
  };
  // The sort is stable because only the file's order separates an end and a begin at the same time.
  stable_sort_by(edges_, &Edge::time);
  std::map<std::uint64_t, std::vector<std::optional<RowLocation>>> open;  // by track
  std::size_t unpaired = 0;
  for (const Edge& edge : edges_) {
    auto& begins = open[edge.track];
    if (edge.is_begin) {
      begins.push_back(edge.location);
    } else if (begins.empty()) {
      ++unpaired;
    } else {
      if (const auto location = begins.back()) set_end(*location, edge.time);
      begins.pop_back();
    }
    if (begins.empty()) open.erase(edge.track);
  }
  if (open.empty()) return unpaired;
  for (const auto& [track, begins] : open) {
    for (const std::optional<RowLocation>& location : begins) {
      if (location) set_end(*location, kNoEnd);
    }
  }
  for_each_table([&](auto table) {
    unpaired += (trace.*table).erase_if([&](const Span& span) { return span.end == kNoEnd; });
  });
  return unpaired;
}

}  // namespace laptime::kineto
