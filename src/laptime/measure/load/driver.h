// Sends one round of requests at one level of load, and waits for the replies.
//
// In an open loop, each request is due at its arrival time, whatever the server does. In a closed
// loop, a request is due as soon as an earlier one frees its slot. A limit on concurrency makes a
// request wait for a slot in either kind.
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
  std::size_t unsent = 0;           ///< Requests that were due at the interrupt, and not yet sent.
  bool out_of_connections = false;  ///< The limit on open files held a request back.
  Nanos cpu{};                      ///< The client's CPU time.
  double peak_busy_share =
      0;  ///< The largest share of any second for which the client was at work.
};

/// Sends up to `count` requests. Round 0 is the warm-up, which no duration limits. After Ctrl-C,
/// returns what has been measured so far.
LoadRound drive(HttpLoop& loop, Protocol& protocol, const LoadPlan& plan, std::size_t round,
                LoadLevel level, std::size_t count);

/// Runs the loop until no request or timer is left.
void drain(HttpLoop& loop);

}  // namespace laptime
