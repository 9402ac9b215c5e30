#include "laptime/measure/load/protocol.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {

void fail(Measurement& request, Fault fault, std::string reason, const LoadPlan& plan) {
  if (request.fault != Fault::kNone) return;
  request.fault = fault;
  if (trim(reason).empty()) reason = "the server gave no reason";
  // Only its front is kept, and only after the secrets are out, so that no part of one is left.
  reason = plan.secrets.remove_from(std::string_view(reason).substr(0, 65536));
  request.reason = printable(reason.substr(0, 200)) + (reason.size() > 200 ? "..." : "");
}

bool fail_by_reply(Measurement& request, const HttpReply& reply, const LoadPlan& plan) {
  if (reply.status != 0 && !reply.is_success()) {
    const std::string message = error_message(reply.body);
    const bool broke = reply.status >= 500 && reply.status != 503;
    fail(request, broke ? Fault::kError : Fault::kRefused,
         fmt::format("HTTP {}{}{}", reply.status, message.empty() ? "" : ": ", message), plan);
  }
  switch (reply.end) {
    case HttpEnd::kNoConnection:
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
  try {
    return parse_json(text);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace laptime
