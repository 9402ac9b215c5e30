// Sends requests at one level of load, and waits for them.
#pragma once

#include <deque>

#include "laptime/measure/load/protocol.h"

namespace laptime {

struct LoadRound {
  LoadLevel level;
  std::string date;
  Nanos start{};
  Nanos end{};
  std::deque<Measurement> requests;  ///< In the order in which they were sent.
  bool interrupted = false;
  std::size_t unsent = 0;  ///< Those that were due by then.
  bool out_of_connections = false;
  Nanos cpu{};
  double busiest = 0;  ///< The largest share of any second for which the client was at work.
};

/// Round 0 is a warm-up, which no duration limits. After Ctrl-C it gives what it has.
LoadRound drive(HttpLoop& loop, Protocol& protocol, const LoadPlan& plan, std::size_t round,
                LoadLevel level, std::size_t count);

/// Until no request or timer is left.
void drain(HttpLoop& loop);

}  // namespace laptime
