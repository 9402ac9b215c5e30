#include "laptime/measure/load/plan_checks.h"

#include <fmt/format.h>

#include "laptime/base/error.h"

namespace laptime {
namespace {

bool has_own_length(const Prompt& prompt) {
  return prompt.output_tokens > 0 && prompt.output_tokens != kFileOutputTokens;
}

bool needs_chat(const Prompt& prompt) {
  return prompt.text.empty() && !prompt.messages.is_null();
}

}  // namespace

void check_origin(const LoadPlan& plan, Warnings& warnings) {
  if (plan.origin == CommandOrigin::kKnown) return;
  if (plan.origin == CommandOrigin::kEitherOnSglang && plan.engine != Engine::kSglang) return;
  const double ratio = plan.prompts.input_ratio;
  if (ratio > 0 && plan.prompts.has_random_lengths()) {
    throw Error(fmt::format(
        "--random-range-ratio {0:g} gives {1:g} to {2:g} times a length in vLLM's benchmark, and "
        "{0:g} to 1 times in SGLang's, and this command could be from either; add --like vllm or "
        "--like sglang",
        ratio, 1 - ratio, 1 + ratio));
  }
  warnings.push_back(
      {"benchmark-assumed",
       "this command could be vLLM's or SGLang's, whose lengths and sampling differ; "
       "it was sent as vLLM's; add --like vllm or --like sglang"});
}

void check_entries(const FilePrompts& file, const LoadPlan& plan) {
  const PromptOptions& options = plan.prompts;
  const bool like_vllm = plan.benchmark() == Benchmark::kVllm;
  std::string problem;
  for (const Prompt& prompt : file.entries()) {
    if ((needs_chat(prompt) || std::ranges::any_of(prompt.later_turns, needs_chat)) &&
        plan.api != Api::kChat) {
      problem = "has messages, which need --backend openai-chat";
    } else if (prompt.has_media && like_vllm && plan.api == Api::kChat) {
      problem = "has images or videos, which vLLM's benchmark sends with the text and load cannot";
    } else if (!prompt.later_turns.empty() && options.chat_template == TemplateUse::kAlways) {
      problem =
          "has conversations, whose template the server must apply; use --backend openai-chat, "
          "without --apply-chat-template";
    }
  }
  const auto is_conversation = [](const Prompt& prompt) { return prompt.is_conversation; };
  if (options.turns > 1 && std::ranges::none_of(file.entries(), is_conversation)) {
    problem = "has single prompts, and --turns needs lines with conversations, messages or turns";
  }
  if (!problem.empty()) throw Error(options.path + ": " + problem);
}

Warnings file_warnings(const FilePrompts& file, const LoadPlan& plan) {
  const PromptOptions& options = plan.prompts;
  Warnings warnings;
  const auto add = [&](const char* code, std::string_view message) {
    warnings.push_back({code, fmt::format("{}: {}", options.path, message)});
  };
  if (plan.cache_salt.empty() && (file.has_run_out() || file.has_reached_warmups())) {
    add("prompts-repeated", "has too few prompts, so some were sent again and may hit a cache");
  } else if (file.has_run_out()) {
    add("prompts-repeated", "has too few prompts, so some were sent again, with a new cache_salt");
  }
  if (file.has_estimates()) {
    add("lengths-estimated",
        "the server's /tokenize did not count every prompt, so lengths were estimated from bytes");
  }
  if (options.chat_template == TemplateUse::kIfAny && !file.has_template()) {
    add("no-chat-template",
        "vLLM's benchmark puts each prompt in the chat template, but the server's /tokenize gives "
        "none, so they were sent bare; use --backend openai-chat, or add --skip-chat-template");
  }
  if (plan.benchmark() == Benchmark::kVllm && options.dataset == "custom" &&
      !options.output_tokens && !options.wants_file_lengths &&
      std::ranges::any_of(file.entries(), has_own_length)) {
    add("lengths-from-file",
        "replies had its lengths, where vLLM's benchmark asks for 256 tokens; choose with "
        "--custom-output-len -1 or 256");
  }
  return warnings;
}

}  // namespace laptime
