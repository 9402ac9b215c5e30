// Reads the events of an OpenAI-compatible stream, from vLLM, SGLang or llama.cpp, into a request's
// times and counts of tokens.
#pragma once

#include "laptime/measure/load/protocol.h"
#include "laptime/measure/net/events.h"

namespace laptime {

class TextStream {
 public:
  TextStream(Measurement& into, const LoadPlan& plan, bool keeps_reply = false)
      : request_(into), plan_(plan), keeps_reply_(keeps_reply) {}

  Flow add(std::string_view piece, Nanos now);
  /// Decides whether the request succeeded, and when it ended.
  void finish(const HttpReply& reply);

  /// Returns the reply as a conversation's history holds it, which is without its reasoning. But a
  /// reply that ran out of tokens while reasoning has nothing else.
  [[nodiscard]] const std::string& reply() const { return answer_.empty() ? reasoning_ : answer_; }

 private:
  void take(const ServerEvent& event, Nanos now);

  Measurement& request_;
  const LoadPlan& plan_;
  bool keeps_reply_;
  std::string answer_;
  std::string reasoning_;
  EventSplitter splitter_;
  // When tokens without text arrived before any output. They count only if no output follows.
  std::vector<Nanos> blanks_;
  std::optional<Nanos> progressed_;
  std::optional<Nanos> finished_;
  bool done_ = false;
  bool any_event_ = false;
};

}  // namespace laptime
