// Ties every launch, kernel and step boundary of a rank to what it had to wait for.
#pragma once

#include <array>

#include "laptime/analysis/rank/traced_rank.h"
#include "laptime/model/profile/graph.h"

namespace laptime {

enum class PointKind : std::uint8_t {
  kHost,
  kWait,    ///< The host has waited for work. Its subject is the call, unless it polled.
  kLaunch,  ///< A launch has reached a stream that was waiting for it.
  kJoin,    ///< It merely comes after two others.
  kStart,   ///< Of work, as is the next.
  kEnd,
};

/// A moment in a rank. It comes when all the points that it is `after` have come, plus a delay of
/// its own.
struct Point {
  Nanos time{};
  std::array<Row, 2> after{kNoRow, kNoRow};  ///< Earlier points; the later of them is first.
  Row subject = kNoRow;  ///< The work that the delay belongs to; at a boundary, the step.
  PathKind delay = PathKind::kHost;
  NodeKind role = NodeKind::kPlain;
  PointKind kind = PointKind::kHost;
};

/// The first point is the start of the capture. The host is one line of launches and each stream
/// another. Traces do not record the events that join them, so a join is inferred where something
/// was in fact held up until other work ended; and where a call or a collective must have come
/// after work, though that had already ended.
PagedTable<Point> dependencies(const TracedRank& rank);

/// Returns the threads that launch work or mark steps. Others, such as one that polls, delay
/// nothing.
std::vector<LaneId> lanes_that_drive_device(const TracedRank& rank);

}  // namespace laptime
