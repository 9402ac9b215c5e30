#include "laptime/measure/load/protocol.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

// A reason is one line of a report.
constexpr std::size_t kMaxReasonBytes = 200;
// Secrets are searched for well beyond what is kept, so that the cut leaves no part of one.
constexpr std::size_t kMaxRedactedBytes = 65536;
// An overloaded server refuses with this status. Any other from 500 up is an error of its own.
constexpr int kServiceUnavailable = 503;

}  // namespace

void fail(Measurement& request, Fault fault, std::string reason, const LoadPlan& plan) {
  if (request.fault != Fault::kNone) return;
  request.fault = fault;
  if (trim(reason).empty()) reason = "the server gave no reason";
  reason = plan.secrets.remove_from(std::string_view(reason).substr(0, kMaxRedactedBytes));
  request.reason = printable(reason.substr(0, kMaxReasonBytes));
  if (reason.size() > kMaxReasonBytes) request.reason += "...";
}

bool fail_by_reply(Measurement& request, const HttpReply& reply, const LoadPlan& plan) {
  if (reply.status != 0 && !reply.is_success()) {
    const std::string message = error_message(reply.body);
    const bool is_server_error = reply.status >= 500 && reply.status != kServiceUnavailable;
    std::string reason = fmt::format("HTTP {}", reply.status);
    if (!message.empty()) reason += ": " + message;
    fail(request, is_server_error ? Fault::kError : Fault::kRefused, reason, plan);
  }
  switch (reply.end) {
    case HttpEnd::kNoConnection:
      // Without libcurl's "after 3 ms", equal failures have equal reasons and are counted together.
      fail(request, Fault::kConnection, reply.error.substr(0, reply.error.find(" after ")), plan);
      break;
    case HttpEnd::kBroken: fail(request, Fault::kCutShort, reply.error, plan); break;
    case HttpEnd::kTimeout:
      fail(request, Fault::kTimeout, "not done in " + format_time(plan.timeout), plan);
      break;
    case HttpEnd::kStalled:
      fail(request, Fault::kStalled, "no output for " + format_time(plan.stall), plan);
      break;
    case HttpEnd::kOversized:
      fail(request, Fault::kOversized, "the reply is over its limit; see --max-reply-mb", plan);
      break;
    default: break;
  }
  return request.fault != Fault::kNone;
}

std::string error_message(std::string_view body) {
  const Value json = json_or_null(body);
  for (const Value* said : {&at(json, {"error", "message"}), &at(json, "error"),
                            &at(json, "detail"), &at(json, "message")}) {
    if (!said->is_null()) return text_of(*said);
  }
  return std::string(trim(body));
}

Value json_or_null(std::string_view text) {
  ParsedJsonValues parsed = try_parse_json_values(text);
  if (!parsed.problem.empty() || parsed.values.size() != 1) return {};
  return std::move(parsed.values[0]);
}

}  // namespace laptime
