// How one request is made of a server, whatever the load around it.
#pragma once

#include "laptime/measure/load/measurement.h"
#include "laptime/measure/load/prompts.h"
#include "laptime/measure/net/loop.h"

namespace laptime {

class Protocol {
 public:
  Protocol() = default;
  Protocol(const Protocol&) = delete;
  Protocol& operator=(const Protocol&) = delete;
  virtual ~Protocol() = default;

  /// May do beforehand what would delay the next `start`, which must have the same id.
  virtual void prepare(RequestId /*id*/) {}
  /// Fills in `into`, from `sent` on, and then calls `done` from a later turn of the loop.
  virtual void start(RequestId id, Measurement& into, std::function<void()> done) = 0;
  /// After the loop was cleared: tells the server to drop what it still works on.
  virtual void abandon() {}
};

/// The loop, the plan and the prompts must outlive them.
std::unique_ptr<Protocol> text_protocol(HttpLoop& loop, const LoadPlan& plan,
                                        PromptSource& prompts);
std::unique_ptr<Protocol> media_protocol(HttpLoop& loop, const LoadPlan& plan,
                                         PromptSource& prompts);

/// The first fault stands. Its reason is made short, and loses the plan's secrets.
void fail(Measurement& request, Fault fault, std::string reason, const LoadPlan& plan);

/// Fails it unless the reply is a whole success. Gives whether it did.
bool fail_by_reply(Measurement& request, const HttpReply& reply, const LoadPlan& plan);

/// The message in any of the servers' forms of error; or else the text itself.
std::string error_message(std::string_view body);

/// Null if it is no JSON.
Value json_or_null(std::string_view text);

}  // namespace laptime
