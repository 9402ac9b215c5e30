// Fuzzes a server's stream of events, which must read the same wherever it is cut.
#include "checks.h"
#include "laptime/measure/load/text_stream.h"
#include "laptime/measure/net/whole_events.h"

namespace laptime::fuzz {
namespace {

auto outcome(std::string_view bytes, std::size_t piece) {
  Measurement request;
  const LoadPlan plan{.keeps_text = true};
  TextStream stream(request, plan);
  for (std::size_t at = 0; at < bytes.size(); at += piece) stream.add(bytes.substr(at, piece), 1ms);
  stream.finish({.status = 200});
  require(request.succeeded() ? request.ttft().has_value() : !request.reason.empty(),
          "a request has a first token, or a reason");
  return std::tuple(request.fault, request.reason, request.text, request.outputs.size(),
                    request.input_tokens, request.output_tokens, request.cached_tokens);
}

}  // namespace

void check_input(std::string_view bytes) {
  const auto whole = outcome(bytes, bytes.size());
  require(outcome(bytes, 1) == whole && outcome(bytes, 37) == whole, "cuts change nothing");
  std::string wire(bytes);
  if (const auto events = unwrap_whole_events(wire); events && !bytes.empty()) {
    require(events->ends_with("\n\n"), "only whole events are taken from a socket");
  }
}

}  // namespace laptime::fuzz
