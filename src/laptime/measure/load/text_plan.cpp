#include "laptime/measure/load/text_plan.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/fields.h"
#include "laptime/measure/load/traffic_plan.h"

namespace laptime {
namespace {

// SGLang's length of each reply in an agent's trace.
constexpr int kAgenticOutputTokens = 220;

void refuse_unknown_dataset(const std::string& name) {
  constexpr std::array kDatasets{"random", "random-ids",    "custom", "sharegpt",
                                 "openai", "agentic-trace", "hf",     "spec_bench"};
  if (std::ranges::count(kDatasets, name) > 0) return;
  throw Error("--dataset-name: '" + name +
              "' is not one of random, random-ids, custom, sharegpt, openai, prefix_repetition, "
              "generated-shared-prefix, timed_trace, burstgpt, mooncake, agentic-trace, spec_bench "
              "and hf; write any other as JSON lines, for custom or, with images, openai; for "
              "diffusion, add --task");
}

/// vLLM's benchmark sends the first turn of these, as it would a custom file's prompt.
void resolve_named_file(PromptOptions& prompts) {
  if (prompts.dataset == "hf" && !std::filesystem::is_regular_file(prompts.path)) {
    throw Error(
        "--dataset-name hf: load downloads nothing, and --dataset-path names no file; save the "
        "split with datasets.load_dataset(NAME, split=SPLIT).to_json('prompts.jsonl'), with its "
        "prompts under `prompt`, and give that");
  }
  if (prompts.dataset != "hf" && prompts.dataset != "spec_bench") return;
  prompts.dataset = "custom";
  prompts.turns = prompts.turns.value_or(1);
}

void resolve_turns(const LoadArguments& given, LoadPlan& plan) {
  PromptOptions& prompts = plan.prompts;
  if (!prompts.turns && (prompts.dataset == "agentic-trace" || prompts.dataset == "mooncake")) {
    prompts.turns = given.dataset_turns;
  }
  if (prompts.has_random_lengths() && prompts.turns == kAllTurns) {
    throw Error("--turns all is for a file's conversations; give random ones a number");
  }
  if (!plan.think_time || prompts.turns || is_trace_dataset(prompts.dataset)) return;
  if (prompts.has_random_lengths()) throw Error("--think-time needs --turns");
  prompts.turns = kAllTurns;
}

/// Chooses the dataset, and refuses one that does not go with the path.
void resolve_dataset(PromptOptions& prompts, Warnings& warnings) {
  const bool like_sglang = prompts.benchmark == Benchmark::kSglang;
  std::string& name = prompts.dataset;
  if (name.empty() && like_sglang && prompts.path.empty()) {
    warnings.push_back(
        {"prompts-made-up",
         "SGLang's benchmark would download ShareGPT, and load downloads nothing, so "
         "prompts are random words; give that file with --dataset-path"});
  }
  if (name.empty() && prompts.path.empty()) name = "random";
  if (name.empty()) name = like_sglang ? "sharegpt" : "custom";
  if (name == "jsonl") name = "custom";
  if (!prompts.has_prefix_groups() && !is_trace_dataset(name)) refuse_unknown_dataset(name);
  resolve_named_file(prompts);
  // The benchmarks take no notice of a file with these.
  if (name == "random-ids" || prompts.has_prefix_groups()) prompts.path.clear();
  if (name == "openai" || name == "agentic-trace") prompts.in_order = true;
  if (prompts.path.empty() && !prompts.has_random_lengths()) {
    throw Error("--dataset-name " + name + " needs --dataset-path; load downloads nothing");
  }
  if (name != "random" || prompts.path.empty()) return;
  if (!like_sglang) {
    throw Error(
        "--dataset-path does not go with --dataset-name random in vLLM's benchmark; leave it out, "
        "or add --like sglang, which cuts the file's prompts to the random lengths");
  }
  if (prompts.prefix_tokens > 0) throw Error("--random-prefix-len does not go with a file");
}

/// Passes a chat server the template's arguments, since it applies the template itself.
void resolve_template_arguments(LoadPlan& plan) {
  const PromptOptions& prompts = plan.prompts;
  if (prompts.template_arguments.empty()) return;
  if (plan.api == Api::kChat) {
    set_member(plan.sampling, "chat_template_kwargs", prompts.template_arguments);
  } else if (prompts.chat_template == TemplateUse::kNever) {
    throw Error(
        "--chat-template-kwargs: these prompts get no chat template; use --backend openai-chat, or "
        "--apply-chat-template with a file of prompts");
  }
}

void resolve_lengths(const LoadArguments& given, LoadPlan& plan) {
  PromptOptions& prompts = plan.prompts;
  const bool like_sglang = plan.benchmark() == Benchmark::kSglang;
  if (!like_sglang && !prompts.has_prefix_groups() &&
      std::max(prompts.input_ratio, prompts.output_ratio) == 1) {
    throw Error(
        "--random-range-ratio must be below 1 in vLLM's benchmark, where 0 means fixed lengths; "
        "for SGLang's meaning, add --like sglang");
  }
  prompts.input_tokens = given.input_tokens.value_or(prompts.input_tokens);
  // Of these keys, the last that was given wins. SGLang's benchmark has one option for all files.
  const bool is_random = prompts.dataset.starts_with("random");
  const bool is_trace = is_trace_dataset(prompts.dataset);
  std::vector<std::string> keys{is_random ? "random" : prompts.dataset, lower_case(given.dataset),
                                ""};
  const bool is_agentic = prompts.dataset == "agentic-trace";
  if (is_agentic) prompts.output_tokens = kAgenticOutputTokens;
  if (is_agentic || (like_sglang && !prompts.has_random_lengths() && !is_trace)) {
    keys.insert(keys.begin(), "sharegpt");
  }
  for (const std::string& key : keys) {
    if (given.output_tokens.contains(key)) prompts.output_tokens = given.output_tokens.at(key);
  }
  prompts.ignore_eos = given.ignores_eos.value_or(like_sglang || is_random || is_trace);
  prompts.requires_ignore_eos = given.ignores_eos.value_or(false);
  if (const Value* field = find(plan.extra_body, "ignore_eos")) {
    prompts.ignore_eos = text_of(*field) == "true";
  }
}

TemplateUse template_use(const LoadArguments& given, const LoadPlan& plan) {
  const PromptOptions& prompts = plan.prompts;
  if (prompts.has_random_lengths() || prompts.trace || prompts.dataset == "openai") {
    return TemplateUse::kNever;
  }
  if (given.applies_template) {
    return *given.applies_template ? TemplateUse::kAlways : TemplateUse::kNever;
  }
  if (plan.benchmark() == Benchmark::kSglang || prompts.dataset != "custom" ||
      plan.api == Api::kChat) {
    return TemplateUse::kNever;
  }
  if (!prompts.template_arguments.empty()) return TemplateUse::kAlways;
  // vLLM's benchmark reads no other kind of file.
  return prompts.path.ends_with(".jsonl") ? TemplateUse::kIfAny : TemplateUse::kNever;
}

}  // namespace

void prefer_chat(LoadPlan& plan) {
  if (plan.is_api_given) return;
  plan.api = Api::kChat;
  plan.prefers_native_api = false;
  plan.endpoint = default_endpoint(plan.api);
  plan.backend = plan.benchmark() == Benchmark::kSglang ? "sglang-oai-chat" : "openai-chat";
}

void resolve_text_plan(const LoadArguments& given, LoadPlan& plan, Warnings& warnings) {
  PromptOptions& prompts = plan.prompts;
  const bool like_sglang = plan.benchmark() == Benchmark::kSglang;
  resolve_dataset(prompts, warnings);
  resolve_lengths(given, plan);
  if (prompts.has_prefix_groups()) resolve_prefix_groups(given, plan);
  resolve_turns(given, plan);
  if (is_trace_dataset(prompts.dataset)) resolve_replay(given, plan, warnings);
  // Chat is chosen here where it can be, since the options below depend on it.
  if (prompts.turns > 1 || prompts.dataset == "agentic-trace") prefer_chat(plan);
  prompts.chat_template = template_use(given, plan);
  resolve_template_arguments(plan);
  if (const Value* n = find(plan.extra_body, "n"); n != nullptr && n->number() > 1) {
    throw Error("--extra-body: with n above 1, tokens of several replies would be timed as one");
  }
  if (find(plan.extra_body, "cache_salt") != nullptr) plan.may_salt_cache = false;
  const bool is_timed = plan.duration && !plan.count;
  if (prompts.when_exhausted == WhenExhausted::kStop && is_timed) {
    throw Error("--no-oversample limits --num-prompts, and does not go with --duration alone");
  }
  if (like_sglang && !is_timed) prompts.when_exhausted = WhenExhausted::kStop;
  plan.warmups = given.warmups.value_or(like_sglang ? 1 : 0);
}

}  // namespace laptime
