// The events of an OpenAI-compatible stream, from vLLM, SGLang or llama.cpp.
#pragma once

#include "laptime/measure/load/protocol.h"
#include "laptime/measure/net/events.h"

namespace laptime {

class TextStream {
 public:
  TextStream(Measurement& into, const LoadPlan& plan) : request_(into), plan_(plan) {}

  Flow add(std::string_view piece, Nanos now);
  /// Settles whether it succeeded, and when it ended.
  void finish(const HttpReply& reply);

 private:
  void take(const ServerEvent& event, Nanos now);

  Measurement& request_;
  const LoadPlan& plan_;
  EventSplitter splitter_;
  std::vector<Nanos> blanks_;  // before any output; they count only if none comes
  std::optional<Nanos> progressed_;
  std::optional<Nanos> finished_;
  bool done_ = false;
  bool any_event_ = false;
};

}  // namespace laptime
