// How one request is sent to a server and its reply is read, whatever the load around it.
#pragma once

#include "laptime/measure/load/measurement.h"
#include "laptime/measure/load/prompts.h"
#include "laptime/measure/net/threads.h"

namespace laptime {

class Protocol {
 public:
  Protocol() = default;
  Protocol(const Protocol&) = delete;
  Protocol& operator=(const Protocol&) = delete;
  virtual ~Protocol() = default;

  /// Does beforehand any work that would delay the `start` of a conversation. Call it in order.
  virtual void prepare(RequestId /*id*/) {}
  /// Fills in `into`, from `sent` on, and then calls `done` from a later turn of the loop.
  virtual void start(RequestId id, Measurement& into, std::function<void()> done) = 0;
  /// Drops what is left of a round, on the server too. Call it once the loop is idle or cleared.
  virtual void abandon() {}
};

/// Each argument must outlive the protocol.
std::unique_ptr<Protocol> text_protocol(HttpThreads& threads, const LoadPlan& plan,
                                        PromptSource& prompts);
std::unique_ptr<Protocol> media_protocol(HttpLoop& loop, const LoadPlan& plan,
                                         PromptSource& prompts);

/// Marks the request as failed, unless it already has a fault. The reason is shortened, and the
/// plan's secrets are taken out of it.
void fail(Measurement& request, Fault fault, std::string reason, const LoadPlan& plan);

/// Fails the request unless the reply is a complete success. Returns whether the request has
/// failed.
bool fail_by_reply(Measurement& request, const HttpReply& reply, const LoadPlan& plan);

/// Returns the message in any of the servers' forms of error, or else the body itself.
std::string error_message(std::string_view body);

/// Returns null if `text` is not JSON.
Value json_or_null(std::string_view text);

}  // namespace laptime
