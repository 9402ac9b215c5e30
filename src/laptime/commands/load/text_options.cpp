// The options of a load of text, and what each benchmark makes of them.
#include <fmt/format.h>

#include "laptime/commands/load/options.h"
#include "laptime/commands/load/values.h"
#include "laptime/measure/load/shapes.h"
#include "laptime/model/facts.h"

namespace laptime::cli {
namespace {

void set_range_ratio(const std::string& text, PromptOptions& prompts) {
  if (trim(text).starts_with('{')) {
    const Value sides = parse_json(text);
    prompts.input_ratio = at(sides, "input").number().value_or(-1);
    prompts.output_ratio = at(sides, "output").number().value_or(-1);
  } else {
    prompts.input_ratio = prompts.output_ratio = parse_finite(text);
  }
  if (std::min(prompts.input_ratio, prompts.output_ratio) < 0 ||
      std::max(prompts.input_ratio, prompts.output_ratio) > 1) {
    throw Error(R"(is not from 0 to 1, nor like {"input": 0.3, "output": 0.5})");
  }
}

void settle_dataset(PromptOptions& prompts, Warnings& warnings) {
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
  constexpr std::array kDatasets{"random", "random-ids", "custom", "sharegpt", "openai"};
  if (std::ranges::count(kDatasets, name) == 0) {
    throw Error("--dataset-name: '" + name +
                "' is not one of random, random-ids, custom, sharegpt and openai; for diffusion, "
                "add --task");
  }
  if (name == "random-ids") prompts.path.clear();  // as in SGLang
  if (name == "openai") prompts.in_order = true;
  if (prompts.path.empty() && !prompts.has_random_lengths()) {
    throw Error("--dataset-name " + name + " needs --dataset-path");
  }
  if (name != "random" || prompts.path.empty()) return;
  if (!like_sglang) {
    throw Error(
        "--dataset-path does not go with --dataset-name random in vLLM's benchmark; leave it out, "
        "or add --like sglang, which cuts the file's prompts to the random lengths");
  }
  if (prompts.prefix_tokens > 0) throw Error("--random-prefix-len does not go with a file");
}

/// A chat server applies the template itself, so it gets the arguments.
void settle_template_arguments(LoadPlan& plan) {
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

}  // namespace

void LoadPlanOptions::declare_lengths(std::vector<Option>& options) {
  PromptOptions& prompts = plan_.prompts;
  options.insert(
      options.end(),
      {{"--input-len", "N", "Tokens in a random prompt (default: 1024)",
        [this](auto& n) { input_tokens_ = parse_tokens(n, 1); }},
       {"--random-input-len", "N", "The same, unless that is given",
        [&prompts](auto& n) { prompts.input_tokens = parse_tokens(n, 1); }},
       {"--random-prefix-len", "N", "Tokens that all of them share, before those",
        [&prompts](auto& n) { prompts.prefix_tokens = parse_tokens(n, 0); }},
       {"--random-range-ratio", "R", "Lengths vary from 1 - R to 1 + R times; in SGLang's, R to 1",
        [&prompts](auto& text) { set_range_ratio(text, prompts); }},
       {"--output-len", "N", "Tokens in a reply, whatever --random-output-len and its like say",
        [this](auto& n) { output_tokens_[""] = parse_tokens(n, 1); }},
       {"--sharegpt-context-len", "N", "Leave out longer exchanges; it implies --like sglang",
        [&prompts](auto& n) { prompts.context_tokens = parse_tokens(n, 1); }},
       {"--ignore-eos", "", "Replies have their full length, as random ones and SGLang's do",
        [this](auto&) { ignores_eos_ = true; }},
       {"--disable-ignore-eos", "", "Replies may end sooner; it implies --like sglang",
        [this](auto&) { ignores_eos_ = false; }},
       // SGLang's manual shortens these, as Python's parser allows.
       {"--random-input", "N", "",
        [&prompts](auto& n) { prompts.input_tokens = parse_tokens(n, 1); }},
       {"--random-output", "N", "",
        [this](auto& n) { output_tokens_["random"] = parse_tokens(n, 1); }},
       {"--num-prompt", "N", "", [this](auto& n) { plan_.count = parse_tokens(n, 1); }}});
  for (const std::string dataset : {"random", "sharegpt", "custom"}) {
    options.push_back({fmt::format("--{}-output-len", dataset), "N", "", [this, dataset](auto& n) {
                         if (n == "-1") {
                           plan_.prompts.wants_file_lengths = true;
                         } else {
                           output_tokens_[dataset] = parse_tokens(n, 1);
                         }
                       }});
  }
}

void LoadPlanOptions::declare_text(std::vector<Option>& options) {
  PromptOptions& prompts = plan_.prompts;
  options.insert(
      options.end(),
      {{"--no-oversample", "", "Send fewer requests if a file has too few prompts",
        [&prompts](auto&) { prompts.when_out = WhenOut::kStop; }},
       {"--skip-chat-template", "", "Send a .jsonl file's prompts as they are",
        [this](auto&) { applies_template_ = false; }},
       {"--apply-chat-template", "", "Put any file's prompts in the model's chat template",
        [this](auto&) { applies_template_ = true; }},
       {"--chat-template-kwargs", "JSON", "That template's arguments",
        [&prompts](auto& text) { prompts.template_arguments = parse_json_object(text); }},
       {"--flush-cache", "", "Empty the server's prefix cache before each level",
        [this](auto&) { plan_.flushes_cache = true; }},
       {"--no-cache-salt", "", "Let prompts that come again hit that cache",
        [this](auto&) { plan_.may_salt_cache = false; }},
       {"--request-id-prefix", "TEXT", "", [this](auto& text) {
          if (contains_any(text, {"\r", "\n"})) throw Error("has a line break in it");
          plan_.request_id_prefix = text;
        }}});
  for (const std::string name : {"temperature", "top-p", "top-k", "min-p", "frequency-penalty",
                                 "presence-penalty", "repetition-penalty", "logprobs"}) {
    options.push_back({"--" + name, "N", "", [this, name](auto& n) {
                         set_member(plan_.sampling, snake_case(name), tidy(parse_finite(n)));
                       }});
  }
  // Scripts pass these, and none changes a request: the server's own tokenizer is used, nothing is
  // downloaded, and every figure is always given.
  for (const char* name : {"--tokenizer", "--tokenizer-mode", "--percentile-metrics"}) {
    options.push_back({name, "NAME", "", [](auto&) {}});
  }
  for (const char* name :
       {"--trust-remote-code", "--disable-tqdm", "--no-stream", "--cache-report"}) {
    options.push_back({name, "", "", [](auto&) {}});
  }
}

void LoadPlanOptions::settle_lengths(LoadPlan& plan) const {
  PromptOptions& prompts = plan.prompts;
  const bool like_sglang = plan.benchmark() == Benchmark::kSglang;
  if (!like_sglang && std::max(prompts.input_ratio, prompts.output_ratio) == 1) {
    throw Error(
        "--random-range-ratio must be below 1 in vLLM's benchmark, where 0 means fixed lengths; "
        "for "
        "SGLang's meaning, add --like sglang");
  }
  prompts.input_tokens = input_tokens_.value_or(prompts.input_tokens);
  // The last that was given wins. SGLang's benchmark has one option for all files.
  std::vector<std::string> keys{prompts.has_random_lengths() ? "random" : prompts.dataset, ""};
  if (like_sglang && !prompts.has_random_lengths()) keys.insert(keys.begin(), "sharegpt");
  for (const std::string& key : keys) {
    if (output_tokens_.contains(key)) prompts.output_tokens = output_tokens_.at(key);
  }
  prompts.ignore_eos = ignores_eos_.value_or(like_sglang || prompts.has_random_lengths());
  prompts.insists_on_ignore_eos = ignores_eos_.value_or(false);
  if (const Value* given = find(plan.extra_body, "ignore_eos")) {
    prompts.ignore_eos = text_of(*given) == "true";
  }
}

TemplateUse LoadPlanOptions::template_use(const LoadPlan& plan) const {
  const PromptOptions& prompts = plan.prompts;
  if (prompts.has_random_lengths() || prompts.dataset == "openai") return TemplateUse::kNever;
  if (applies_template_) return *applies_template_ ? TemplateUse::kAlways : TemplateUse::kNever;
  if (plan.benchmark() == Benchmark::kSglang || prompts.dataset != "custom" ||
      plan.api == Api::kChat) {
    return TemplateUse::kNever;
  }
  if (!prompts.template_arguments.empty()) return TemplateUse::kAlways;
  // vLLM's benchmark reads no other kind of file.
  return prompts.path.ends_with(".jsonl") ? TemplateUse::kIfAny : TemplateUse::kNever;
}

void LoadPlanOptions::settle_text(LoadPlan& plan, Warnings& warnings) const {
  PromptOptions& prompts = plan.prompts;
  const bool like_sglang = plan.benchmark() == Benchmark::kSglang;
  settle_dataset(prompts, warnings);
  settle_lengths(plan);
  prompts.chat_template = template_use(plan);
  settle_template_arguments(plan);
  if (const Value* n = find(plan.extra_body, "n"); n != nullptr && n->number() > 1) {
    throw Error("--extra-body: with n above 1, tokens of several replies would be timed as one");
  }
  if (find(plan.extra_body, "cache_salt") != nullptr) plan.may_salt_cache = false;
  const bool is_timed = plan.duration && !plan.count;
  if (prompts.when_out == WhenOut::kStop && is_timed) {
    throw Error("--no-oversample limits --num-prompts, and does not go with --duration alone");
  }
  if (like_sglang && !is_timed) prompts.when_out = WhenOut::kStop;
  plan.warmups = warmups_.value_or(like_sglang ? 1 : 0);
}

}  // namespace laptime::cli
