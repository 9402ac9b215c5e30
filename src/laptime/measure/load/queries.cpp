#include "laptime/measure/load/queries.h"

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/measure/load/protocol.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime {
namespace {

// Every server has this path, but one that is starting or busy may answer slowly.
constexpr Nanos kModelsTimeout = 30s;
constexpr int kMethodNotAllowed = 405;

HttpReply await_models(HttpLoop& loop, const LoadPlan& plan) {
  const Nanos deadline = HttpLoop::now() + plan.ready_timeout;
  HttpReply reply = ask_server(loop, {.path = "/v1/models"}, kModelsTimeout);
  while (reply.is_unavailable() && HttpLoop::now() < deadline) {
    sleep_between_polls();
    reply = ask_server(loop, {.path = "/v1/models"}, kModelsTimeout);
  }
  if (is_interrupted()) throw Interrupted();
  if (reply.status == 0) {
    throw Error(plan.server.url + ": cannot be reached: " + failure_reason(reply, plan));
  }
  return reply;
}

/// The path takes only POST, so a GET tells whether it is there without generating anything.
bool has_native_api(HttpLoop& loop) {
  return ask_server(loop, {.path = default_endpoint(Api::kGenerate)}, kProbeTimeout).status ==
         kMethodNotAllowed;
}

}  // namespace

HttpReply ask_server(HttpLoop& loop, HttpRequest request, Nanos timeout) {
  const bool was_interrupted = is_interrupted();
  request.deadline = HttpLoop::now() + (was_interrupted ? kProbeTimeout : timeout);
  HttpReply reply{HttpEnd::kTimeout};
  loop.send(std::move(request), [&](HttpReply& whole) { reply = std::move(whole); });
  while (!loop.idle() && (was_interrupted || !is_interrupted())) loop.turn();
  loop.clear();
  return reply;
}

std::string failure_reason(const HttpReply& reply, const LoadPlan& plan) {
  if (reply.end == HttpEnd::kTimeout) return "no answer";
  Measurement request;
  fail_by_reply(request, reply, plan);
  return request.reason;
}

void find_server(HttpLoop& loop, LoadPlan& plan) {
  const HttpReply reply = await_models(loop, plan);
  const Value models = json_or_null(reply.body);
  if (const List& listed = items_of(at(models, "data")); !listed.empty()) {
    const Value& first = listed[0];
    plan.engine = from_name<Engine>(text_of(at(first, "owned_by"))).value_or(Engine::kOther);
    if (plan.served_model.empty()) {
      plan.served_model = text_of(at(first, "id"));
      plan.model = plan.served_model;
      if (!at(first, "root").is_null()) plan.model = text_of(at(first, "root"));
    }
  }
  if (plan.served_model.empty() && is_text(plan.api)) {
    std::string message = plan.server.url + "/v1/models names no model";
    if (!reply.is_success()) message += " (" + failure_reason(reply, plan) + ")";
    throw Error(message + "; give one with --model");
  }
  if (plan.prefers_native_api && has_native_api(loop)) {
    plan.api = Api::kGenerate;
    plan.endpoint = default_endpoint(plan.api);
  }
}

}  // namespace laptime
