// Sends one round of requests at one level of load, and waits for the replies.
//
// What arrives is a conversation, which mostly has one turn. In an open loop, each is due at its
// arrival time, whatever the server does. In a closed loop, one is due as soon as an earlier one
// frees its slot. A limit on concurrency makes it wait for a slot in either kind. It keeps the slot
// to its last turn, and each later turn is due once its user has thought about the reply before.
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
  std::size_t conversations = 0;     ///< Those that were begun.
  bool interrupted = false;
  std::size_t unsent = 0;           ///< Requests that were due at the interrupt, and not yet sent.
  bool out_of_connections = false;  ///< The limit on open files held a request back.
  Nanos cpu{};                      ///< The client's CPU time.
  std::size_t threads = 1;
  /// The largest share of any second for which one of the client's threads was at work.
  double peak_busy_share = 0;
};

/// Begins up to `count` conversations. Round 0 is the warm-up, which no duration limits. After
/// Ctrl-C, returns what has been measured so far.
LoadRound drive(HttpThreads& threads, Protocol& protocol, const LoadPlan& plan, std::size_t round,
                LoadLevel level, std::size_t count);

}  // namespace laptime
