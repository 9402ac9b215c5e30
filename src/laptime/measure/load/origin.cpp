#include "laptime/measure/load/origin.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// The lists are from vLLM 0.36 and SGLang 1.0.1. An option that load offers for any server, such as
// --flush-cache, --tag or --apply-chat-template, must not change the lengths, so it is no sign of
// SGLang's benchmark.
constexpr const char* kOnlySglangOptions =
    "--(disable-ignore-eos|extra-request-body|sharegpt-context-len|cache-report)";
constexpr const char* kOnlySglangDatasets =
    "random-ids|openai|generated-shared-prefix|mooncake|agentic-trace";
constexpr const char* kDatasetsThatSglangLacks =
    "prefix_repetition|timed_trace|burstgpt|spec_bench|hf|replay";
// Whoever gives these expects vLLM's lengths, so they do not go with a sign of SGLang's.
constexpr const char* kVllmLengthOptions =
    "--((input|output|custom-output|random-prefix)-len|ignore-eos)";
// These select nothing. They only show that a command was not pasted from SGLang's benchmark.
constexpr const char* kOptionsThatSglangLacks =
    "--(num-warmups|burstiness|endpoint|extra-body|ramp-up-.*|top-k|min-p|.*-penalty|logprobs|"
    "no-oversample|no-stream|disable-shuffle|skip-chat-template|chat-template-kwargs|"
    "tokenizer-mode|trust-remote-code|request-id-prefix|percentile-metrics|metric-percentiles|"
    "(save|append)-result|save-detailed|result-(dir|filename)|metadata|label)";

/// Returns the first of the words whose option matches `pattern`, or an empty text.
std::string first_option(const std::vector<std::string>& words, const char* pattern) {
  const RE2 form(pattern);
  for (const std::string& word : words) {
    std::string flag = word.substr(0, word.find('='));
    std::ranges::replace(flag, '_', '-');
    if (RE2::FullMatch(flag, form)) return flag;
  }
  return "";
}

std::optional<Benchmark> benchmark_by_name(const LoadPlan& plan) {
  const std::string backend = lower_case(plan.backend);
  if (backend.starts_with("sglang") || backend.starts_with("lmdeploy") || backend == "vllm-chat" ||
      contains(plan.media.task, "-to-") || plan.endpoint == "/generate") {
    return Benchmark::kSglang;
  }
  if (plan.media.task.empty() && (backend.empty() || backend == "vllm")) return std::nullopt;
  return Benchmark::kVllm;
}

/// Returns an option that only SGLang's benchmark has, or an empty text.
std::string sign_of_sglang(const std::vector<std::string>& words, const PromptOptions& prompts) {
  if (RE2::FullMatch(prompts.dataset, kOnlySglangDatasets)) {
    return "--dataset-name " + prompts.dataset;
  }
  if (prompts.input_ratio == 1) return "--random-range-ratio 1";
  return first_option(words, kOnlySglangOptions);
}

}  // namespace

void resolve_benchmark(std::optional<Benchmark> like, const std::vector<std::string>& words,
                       LoadPlan& plan) {
  PromptOptions& prompts = plan.prompts;
  if (!like) like = benchmark_by_name(plan);
  if (like) {
    prompts.benchmark = *like;
    return;
  }
  std::string of_vllm = first_option(words, kVllmLengthOptions);
  if (prompts.input_ratio != prompts.output_ratio) of_vllm = "a --random-range-ratio for each side";
  const std::string of_sglang = sign_of_sglang(words, prompts);
  if (!of_vllm.empty() && !of_sglang.empty()) {
    throw Error(fmt::format(
        "{} is from vLLM's benchmark and {} from SGLang's, whose lengths and sampling differ; add "
        "--like vllm or --like sglang",
        of_vllm, of_sglang));
  }
  prompts.benchmark = of_sglang.empty() ? Benchmark::kVllm : Benchmark::kSglang;
  if (!of_vllm.empty() || !of_sglang.empty()) return;
  if (!first_option(words, kOptionsThatSglangLacks).empty()) return;
  if (RE2::FullMatch(prompts.dataset, kDatasetsThatSglangLacks)) return;
  // SGLang's benchmark takes ShareGPT unless it is told otherwise, and has no use for a ratio then.
  if (prompts.input_ratio > 0 && prompts.dataset.empty() && prompts.path.empty()) return;
  if (!plan.backend.empty()) {
    plan.origin = CommandOrigin::kEither;
  } else if (!first_option(words, "--dataset-(name|path)").empty()) {
    // Without either option, the command relies on load's own default, since SGLang's benchmark
    // would download a dataset.
    // With no --backend, that benchmark can load no server but SGLang's own.
    plan.origin = CommandOrigin::kEitherOnSglang;
  }
}

}  // namespace laptime
