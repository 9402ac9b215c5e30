#include "laptime/measure/load/text_body.h"

#include <fmt/format.h>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/conversation.h"
#include "laptime/measure/load/fields.h"

namespace laptime {
namespace {

// SGLang's benchmark cuts the replies of its warm-up to this.
constexpr int kSglangWarmupTokens = 32;

void erase_refused(Object& fields, const LoadPlan& plan) {
  std::erase_if(fields, [&](const Member& field) {
    return std::ranges::count(plan.refused_fields, field.key) > 0;
  });
}

Object native_body(const LoadPlan& plan, const Prompt& prompt, int output_tokens) {
  Object sampling = sampling_fields(plan);
  sampling.push_back({"max_new_tokens", output_tokens});
  Object body{{"sampling_params", std::move(sampling)}, {"stream", true}};
  if (prompt.token_ids.is_null()) {
    body.push_back({"text", prompt.text});
  } else {
    body.push_back({"input_ids", prompt.token_ids});
  }
  return body;
}

Object openai_body(const LoadPlan& plan, const Prompt& prompt, int output_tokens) {
  Object body{{"model", plan.served_model},
              {"stream", true},
              {"stream_options", Object{{"include_usage", true}}}};
  // In chat, some other servers know only this older name, and would write on without end.
  if (plan.api != Api::kChat || plan.engine == Engine::kOther) {
    body.push_back({"max_tokens", output_tokens});
  }
  if (plan.api == Api::kChat) {
    body.push_back({"max_completion_tokens", output_tokens});
    body.push_back({"messages", messages_of(prompt)});
  } else if (prompt.token_ids.is_null()) {
    body.push_back({"prompt", prompt.text});
  } else {
    body.push_back({"prompt", prompt.token_ids});
  }
  append(body, sampling_fields(plan));
  // SGLang counts cached tokens in `usage` only with a flag, but tells any request that asks.
  if (plan.engine == Engine::kSglang) body.push_back({"return_cached_tokens_details", true});
  erase_refused(body, plan);
  return body;
}

/// Requests share cached prefixes only if they have the same salt.
std::string cache_salt_for(const LoadPlan& plan, const Prompt& prompt, RequestId id) {
  if (prompt.is_repeat) return fmt::format("{}-{}-{}", plan.cache_salt, id.round, id.index);
  return fmt::format("{}-{}", plan.cache_salt, id.round);
}

}  // namespace

Object sampling_fields(const LoadPlan& plan) {
  Object fields;
  if (plan.benchmark() == Benchmark::kSglang) {
    fields = {{"temperature", 0.0}, {"ignore_eos", plan.prompts.ignore_eos}};
    if (plan.api == Api::kCompletions) fields.push_back({"best_of", 1});
  } else {
    // Without this, the server applies the model's own penalty, which costs time in each step.
    if (plan.api == Api::kCompletions) fields.push_back({"repetition_penalty", 1.0});
    if (plan.prompts.ignore_eos) fields.push_back({"ignore_eos", true});
  }
  erase_refused(fields, plan);
  set_members(fields, plan.sampling);
  // In chat, `logprobs` is a switch and not a count, and vLLM's benchmark leaves it out.
  if (plan.api == Api::kChat) erase_members(fields, {"logprobs"});
  return fields;
}

std::vector<std::string> optional_fields(const LoadPlan& plan) {
  const Object body = text_body(plan, {}, {});
  const Object sampling = sampling_fields(plan);
  std::vector<std::string> names;
  for (const char* name : {"cache_salt", "repetition_penalty", "best_of", "temperature",
                           "ignore_eos", "stream_options", "return_cached_tokens_details"}) {
    const bool is_sent = find(body, name) != nullptr || find(sampling, name) != nullptr;
    const bool is_given =
        find(plan.sampling, name) != nullptr || find(plan.extra_body, name) != nullptr;
    if (is_sent && !is_given) names.emplace_back(name);
  }
  if (plan.prompts.requires_ignore_eos) std::erase(names, "ignore_eos");
  return names;
}

int asked_tokens(const LoadPlan& plan, const Prompt& prompt, RequestId id) {
  int tokens = prompt.output_tokens;
  if (id.round == 0 && plan.benchmark() == Benchmark::kSglang) {
    tokens = std::min(tokens, kSglangWarmupTokens);
  }
  for (const char* key : {"max_tokens", "max_completion_tokens"}) {
    if (const Value* given = find(plan.extra_body, key)) {
      tokens = parse_number<int>(text_of(*given)).value_or(tokens);
    }
  }
  return tokens;
}

Object text_body(const LoadPlan& plan, const Prompt& prompt, RequestId id) {
  const int output_tokens = asked_tokens(plan, prompt, id);
  Object overrides = plan.extra_body;
  set_members(overrides, prompt.fields);
  if (!plan.cache_salt.empty()) {
    set_member(overrides, "cache_salt", cache_salt_for(plan, prompt, id));
  }
  Object body;
  if (plan.api == Api::kGenerate) {
    body = native_body(plan, prompt, output_tokens);
  } else {
    body = openai_body(plan, prompt, output_tokens);
  }
  set_members(body, overrides);
  erase_null_members(body);
  return body;
}

}  // namespace laptime
