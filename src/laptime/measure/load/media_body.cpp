#include "laptime/measure/load/media_body.h"

#include <filesystem>

#include "laptime/base/json.h"
#include "laptime/measure/load/fields.h"

namespace laptime {
namespace {

/// Replaces `width` and `height` by a `size` such as "854x480".
void join_size(Object& fields) {
  const Value all(fields);
  if (at(all, "width").is_null()) return;
  set_if_absent(fields, "size", text_of(at(all, "width")) + "x" + text_of(at(all, "height")));
  erase_members(fields, {"width", "height"});
}

Object image_chat_body(Object fields) {
  const Value all(fields);
  erase_members(fields, {"prompt", "model"});
  Object body{{"messages", List{Value(Object{{"role", "user"}, {"content", at(all, "prompt")}})}},
              {"extra_body", std::move(fields)}};
  if (!at(all, "model").is_null()) body.push_back({"model", at(all, "model")});
  return body;
}

void adapt_to_images(const LoadPlan& plan, Object& fields) {
  join_size(fields);
  set_if_absent(fields, "response_format", "b64_json");
  if (const Value* outputs = find(fields, "num_outputs_per_prompt")) {
    set_if_absent(fields, "n", *outputs);
  }
  set_if_absent(fields, "n", 1);
  erase_members(fields, {"num_outputs_per_prompt"});
  // vLLM-Omni's benchmark has a model with a reasoning stage use it in an edit.
  if (plan.api == Api::kImageEdits && plan.benchmark() == Benchmark::kVllm) {
    set_if_absent(fields, "bot_task", "think");
  }
}

void adapt_to_sglang_video(const LoadPlan& plan, Object& fields, bool is_form) {
  join_size(fields);
  set_if_absent(fields, "num_outputs_per_prompt", 1);
  if (!is_form || plan.extra_body.empty()) return;
  // SGLang's form has no fields for a model's own settings, so they go into `extra_body`.
  for (const Member& extra : plan.extra_body) {
    if (extra.key != "prompt") erase_members(fields, {extra.key});
  }
  fields.push_back({"extra_body", plan.extra_body});
}

}  // namespace

HttpRequest media_request(const LoadPlan& plan, Object fields, const std::string& image) {
  HttpRequest request{.method = "POST", .path = plan.endpoint + plan.query};
  bool is_form = !image.empty();
  if (plan.api == Api::kImageChat) {
    fields = image_chat_body(std::move(fields));
  } else if (plan.api == Api::kImages || plan.api == Api::kImageEdits) {
    adapt_to_images(plan, fields);
  } else if (plan.benchmark() == Benchmark::kSglang) {
    adapt_to_sglang_video(plan, fields, is_form);
  } else {
    is_form = true;
  }
  if (!is_form) {
    request.json = text_of(fields);
    return request;
  }
  for (const auto& [key, value] : fields) request.form.push_back({key, text_of(value)});
  if (!image.empty()) {
    request.form.push_back({plan.api == Api::kImageEdits ? "image" : "input_reference", image,
                            std::filesystem::path(plan.media.input_image).filename()});
  }
  return request;
}

}  // namespace laptime
