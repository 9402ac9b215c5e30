// Requests beside the load, such as for the server's model. They go one at a time, between rounds.
#pragma once

#include "laptime/measure/load/plan.h"
#include "laptime/measure/net/loop.h"

namespace laptime {

/// For a path that a server may lack, and that a proxy may then leave unanswered.
constexpr Nanos kPatienceToProbe = 5s;

/// Waits for the reply. The loop must be idle. A first Ctrl-C ends the wait; a request that is made
/// after it, as to stop a profiler, is still sent, and waited for briefly.
HttpReply ask_server(HttpLoop& loop, HttpRequest request, Nanos patience);

/// Empty for a whole success.
std::string trouble_with(const HttpReply& reply, const LoadPlan& plan);

/// Waits for the server, and adds to the plan what follows from it: its kind, its model and its
/// native API. Throws if it cannot be reached, or if a text server names no model.
void find_server(HttpLoop& loop, LoadPlan& plan);

}  // namespace laptime
