// Parses the options of a load of text. measure/load/text_plan.cpp has what each benchmark makes of
// them.
#include <fmt/format.h>

#include "laptime/commands/load/options.h"
#include "laptime/commands/load/values.h"
#include "laptime/measure/load/fields.h"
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

}  // namespace

void declare_length_options(LoadArguments& given, std::vector<Option>& options) {
  PromptOptions& prompts = given.plan.prompts;
  options.insert(
      options.end(),
      {{"--input-len", "N", "Tokens in a random prompt (default: 1024)",
        [&given](auto& n) { given.input_tokens = parse_tokens(n, 1); }},
       {"--random-input-len", "N", "The same, unless that is given",
        [&prompts](auto& n) { prompts.input_tokens = parse_tokens(n, 1); }},
       {"--random-prefix-len", "N", "Tokens that all of them share, before those",
        [&prompts](auto& n) { prompts.prefix_tokens = parse_tokens(n, 0); }},
       {"--random-range-ratio", "R", "Lengths vary from 1 - R to 1 + R times; in SGLang's, R to 1",
        [&prompts](auto& text) { set_range_ratio(text, prompts); }},
       {"--output-len", "N", "Tokens in a reply, whatever --random-output-len and its like say",
        [&given](auto& n) { given.output_tokens[""] = parse_tokens(n, 1); }},
       {"--sharegpt-context-len", "N", "Leave out longer exchanges; it implies --like sglang",
        [&prompts](auto& n) { prompts.context_tokens = parse_tokens(n, 1); }},
       {"--ignore-eos", "", "Replies have their full length, as random ones and SGLang's do",
        [&given](auto&) { given.ignores_eos = true; }},
       {"--disable-ignore-eos", "", "Replies may end sooner; it implies --like sglang",
        [&given](auto&) { given.ignores_eos = false; }},
       // SGLang's manual shortens these, as Python's parser allows.
       {"--random-input", "N", "",
        [&prompts](auto& n) { prompts.input_tokens = parse_tokens(n, 1); }},
       {"--random-output", "N", "",
        [&given](auto& n) { given.output_tokens["random"] = parse_tokens(n, 1); }},
       {"--num-prompt", "N", "", [&given](auto& n) { given.plan.count = parse_tokens(n, 1); }}});
  for (const std::string dataset : {"random", "sharegpt", "custom", "hf", "spec-bench"}) {
    options.push_back(
        {fmt::format("--{}-output-len", dataset), "N", "", [&given, dataset](auto& n) {
           if (n == "-1") {
             given.plan.prompts.wants_file_lengths = true;
           } else {
             given.output_tokens[snake_case(dataset)] = parse_tokens(n, 1);
           }
         }});
  }
}

void declare_text_options(LoadArguments& given, std::vector<Option>& options) {
  PromptOptions& prompts = given.plan.prompts;
  options.insert(
      options.end(),
      {{"--no-oversample", "", "Send fewer requests if a file has too few prompts",
        [&prompts](auto&) { prompts.when_exhausted = WhenExhausted::kStop; }},
       {"--skip-chat-template", "", "Send a .jsonl file's prompts as they are",
        [&given](auto&) { given.applies_template = false; }},
       {"--apply-chat-template", "", "Put any file's prompts in the model's chat template",
        [&given](auto&) { given.applies_template = true; }},
       {"--chat-template-kwargs", "JSON", "That template's arguments",
        [&prompts](auto& text) { prompts.template_arguments = parse_json_object(text); }},
       {"--flush-cache", "", "Empty the server's prefix cache before each level",
        [&given](auto&) { given.plan.flushes_cache = true; }},
       {"--flush-cache-timeout", "TIME", "",
        [&given](auto& text) { given.plan.flush_timeout = parse_duration_or_zero(text); }},
       {"--no-cache-salt", "", "Let prompts that come again hit that cache",
        [&given](auto&) { given.plan.may_salt_cache = false; }},
       {"--request-id-prefix", "TEXT", "", [&given](auto& text) {
          if (contains_any(text, {"\r", "\n"})) throw Error("has a line break in it");
          given.plan.request_id_prefix = text;
        }}});
  for (const std::string name : {"temperature", "top-p", "top-k", "min-p", "frequency-penalty",
                                 "presence-penalty", "repetition-penalty", "logprobs"}) {
    options.push_back({"--" + name, "N", "", [&given, name](auto& n) {
                         set_member(given.plan.sampling, snake_case(name),
                                    integer_if_whole(parse_finite(n)));
                       }});
  }
  // Scripts pass these, and none changes a request: the server's own tokenizer is used, nothing is
  // downloaded, and every figure is always given.
  for (const char* name : {"--tokenizer", "--tokenizer-mode", "--percentile-metrics", "--hf-name",
                           "--hf-subset", "--hf-split", "--mooncake-workload"}) {
    options.push_back({name, "NAME", "", [](auto&) {}});
  }
  for (const char* name : {"--trust-remote-code", "--disable-tqdm", "--no-stream", "--cache-report",
                           "--skip-tokenizer-init", "--rust-client"}) {
    options.push_back({name, "", "", [](auto&) {}});
  }
}

}  // namespace laptime::cli
