// Requests that are no part of the load, such as for the server's model. They go one at a time,
// between rounds.
#pragma once

#include "laptime/measure/load/plan.h"
#include "laptime/measure/net/loop.h"

namespace laptime {

/// The timeout for a path that a server may lack, and that a proxy may then leave unanswered.
constexpr Nanos kProbeTimeout = 5s;

/// Sends the request and waits for its reply. The loop must be idle. A first Ctrl-C ends the wait.
/// A request that is made after that, as to stop a profiler, is still sent, and waited for briefly.
HttpReply ask_server(HttpLoop& loop, HttpRequest request, Nanos timeout);

/// Returns why the request failed, or an empty text for a complete success.
std::string failure_reason(const HttpReply& reply, const LoadPlan& plan);

/// Waits for the server, and adds its engine, its model and its native API to the plan. Throws if
/// it cannot be reached, or if a text server names no model.
void find_server(HttpLoop& loop, LoadPlan& plan);

}  // namespace laptime
