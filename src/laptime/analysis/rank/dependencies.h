// Ties every launch, kernel and step boundary of a rank to what it had to wait for.
#pragma once

#include <array>

#include "laptime/analysis/rank/traced_rank.h"
#include "laptime/model/profile/graph.h"

namespace laptime {

/// A moment in a rank. It comes when all the points that it is `after` have come, plus a delay of
/// its own.
struct Point {
  Nanos time{};
  std::array<Row, 2> after{kNoRow, kNoRow};  ///< Earlier points; the later of them is first.
  Row subject = kNoRow;  ///< The work that the delay belongs to; at a boundary, the step.
  PathKind delay = PathKind::kHost;
  NodeKind role = NodeKind::kPlain;
};

/// The first point is the start of the capture. The host is one line of launches and each stream
/// another. Traces do not record the events that join them, so a join is inferred where something
/// was in fact held up until other work ended. What merely could have been is not seen.
PagedTable<Point> dependencies(const TracedRank& rank);

}  // namespace laptime
