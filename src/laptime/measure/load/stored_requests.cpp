#include "laptime/measure/load/stored_requests.h"

#include "laptime/base/json.h"
#include "laptime/measure/load/fields.h"
#include "laptime/measure/load/lengths.h"
#include "laptime/measure/load/text_body.h"

namespace laptime {
namespace {

Value token_range_data(TokenRange range) {
  return List{range.low, range.high};
}

Value sent_input_tokens(const PromptOptions& prompts) {
  if (!prompts.has_random_lengths()) return {};
  return token_range_data(input_range(prompts));
}

Value sent_output_tokens(const PromptOptions& prompts) {
  if (prompts.has_random_lengths()) return token_range_data(output_range(prompts));
  if (!prompts.output_tokens) return {};
  return token_range_data({*prompts.output_tokens, *prompts.output_tokens});
}

Object sent_fields(const LoadPlan& plan) {
  Object fields = sampling_fields(plan);
  set_members(fields, plan.extra_body);
  erase_members(fields, {"cache_salt"});  // A user's own salt is a secret.
  erase_null_members(fields);
  redact_members(fields, plan);
  return fields;
}

}  // namespace

void redact_members(Object& fields, const LoadPlan& plan) {
  for (auto& [key, value] : fields) {
    const std::string text = text_of(value);
    if (const std::string shown = plan.secrets.redact(key, text); shown != text) value = shown;
  }
}

Object sent_data(const LoadResult& result) {
  const LoadPlan& plan = result.plan;
  const PromptOptions& prompts = plan.prompts;
  Object data{{"like", name_of(plan.benchmark())},
              {"server", null_if_empty(name_of(plan.engine))},
              {"text", prompts.reads_prompts() ? "file" : "random words"},
              {"fresh_prompts", !plan.repeats_prompts()}};
  if (!is_text(plan.api)) return data;
  append(data, {{"input_tokens", sent_input_tokens(prompts)},
                {"output_tokens", sent_output_tokens(prompts)},
                {"lengths_estimated", result.has_estimates},
                {"chat_template", result.has_template || plan.api == Api::kChat},
                {"cache_salted", !plan.cache_salt.empty()},
                {"cache_flushed", plan.flushes_cache},
                {"fields", sent_fields(plan)},
                {"refused_fields", plan.refused_fields}});
  return data;
}

}  // namespace laptime
