#include "laptime/commands/load/sent.h"

#include <fmt/format.h>

#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/lengths.h"
#include "laptime/measure/load/shapes.h"
#include "laptime/measure/load/text_body.h"

namespace laptime {
namespace {

Value token_range_data(TokenRange range) {
  return List{range.low, range.high};
}

std::string token_range_text(TokenRange range) {
  if (range.low == range.high) return std::to_string(range.low);
  return fmt::format("{} to {}", range.low, range.high);
}

Value sent_output_tokens(const PromptOptions& prompts) {
  if (prompts.has_random_lengths()) return token_range_data(output_range(prompts));
  if (!prompts.output_tokens) return {};
  return token_range_data({*prompts.output_tokens, *prompts.output_tokens});
}

Object sent_fields(const LoadPlan& plan) {
  Object fields = sampling_fields(plan);
  set_members(fields, plan.extra_body);
  erase_members(fields, {"cache_salt"});  // a user's own is a secret
  std::erase_if(fields, [](const Member& member) { return member.value.is_null(); });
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
              {"server", or_null(name_of(plan.engine))},
              {"text", prompts.path.empty() ? "random words" : "file"},
              {"fresh_prompts", !plan.repeats_prompts()}};
  if (!is_text(plan.api)) return data;
  append(data, {{"input_tokens",
                 prompts.has_random_lengths() ? token_range_data(input_range(prompts)) : Value()},
                {"output_tokens", sent_output_tokens(prompts)},
                {"lengths_estimated", result.has_estimates},
                {"chat_template", result.has_template || plan.api == Api::kChat},
                {"cache_salted", !plan.cache_salt.empty()},
                {"cache_flushed", plan.flushes_cache},
                {"fields", sent_fields(plan)},
                {"refused_fields", plan.refused_fields}});
  return data;
}

std::string sent_sentence(const LoadPlan& plan) {
  const char* owner = is_text(plan.api) ? "vLLM" : "vLLM-Omni";
  if (plan.benchmark() == Benchmark::kSglang) owner = "SGLang";
  std::string lengths;
  if (is_text(plan.api) && plan.prompts.has_random_lengths()) {
    lengths = fmt::format(": prompts of {} tokens, and replies of {}",
                          token_range_text(input_range(plan.prompts)),
                          token_range_text(output_range(plan.prompts)));
  }
  std::string refused;
  if (!plan.refused_fields.empty()) {
    refused = fmt::format(" They went without {}, which the server refuses.",
                          list_in_words(plan.refused_fields, plan.refused_fields.size()));
  }
  return fmt::format("Requests were like those of {}'s benchmark{}.{}", owner, lengths, refused);
}

}  // namespace laptime
