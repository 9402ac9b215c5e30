// Tells benchmarks' files from all others, by their text.
#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/readers/results/formats.h"

namespace laptime {
namespace {

// Where a file's first keys, or its header, must be.
constexpr std::size_t kOpeningSize = 4096;

// Keys that together are one tool's, wherever in a file they stand.
constexpr auto kTellingKeys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {R"("avg_latency")", R"("latencies")"},
    {R"("total_num_tokens")", R"("elapsed_time")"},
    {R"("prefill_latency")", R"("input_len")"},
    {R"("overall_throughput")", R"("input_len")"},
    {R"("successful_requests")", R"("total_latency")"},
    {R"("total_output_retokenized")", R"("benchmark_duration")"},
    {R"("output_throughput")", R"("completed")"},
    {R"("request_throughput")", R"("request_latency")"},
    {R"("error_request_count")", R"("input_config")"},
    {R"("benchmarks")", R"("generative_benchmark")"},
    {R"("benchmarks")", R"("prompt_word_count")"},
    {R"("avg_ts")", R"("n_gen")"},
});

bool has_console_output(std::string_view text) {
  static const RE2 sign(
      R"((?i)=[ \x1b\[\d;m]*(Serving|Offline Throughput) Benchmark Result|)"
      R"(Successful requests:.*\n(.*\n){0,4}.*Benchmark duration|)"
      R"(Avg latency: *[\d.,e-]+ seconds|Throughput: *[\d.,]+ requests/s.* tokens/s|)"
      R"(Total\. +latency: .* token/s|n[_ ]gen[" ]*[,;\t].*avg[_ ]ts|avg[_ ]ts[" ]*[,;\t].*n[_ ]gen)",
      RE2::Latin1);
  static const RE2 llama_header(
      R"((?im)test[*" \xC2\xA0]*[|,;\t][*" \xC2\xA0]*t/s[*" \xC2\xA0]*([|,;\t\r\x1b]|$))",
      RE2::Latin1);
  static const RE2 llama_test(R"((?i)\b(pp|tg) ?\d)", RE2::Latin1);
  static const RE2 aiperf_header(R"((?i)Metric[" ]*[,;\t][" ]*avg)", RE2::Latin1);
  static const RE2 aiperf_row(R"((?i)Request Latency \(|Error Request Count)", RE2::Latin1);
  return RE2::PartialMatch(text, sign) ||
         (RE2::PartialMatch(text, llama_header) &&
          (RE2::PartialMatch(text, llama_test) || contains(text, " backend "))) ||
         (RE2::PartialMatch(text, aiperf_header) && RE2::PartialMatch(text, aiperf_row));
}

}  // namespace

bool is_nccl_tests(std::string_view head) {
  static const RE2 header(R"((?m)# nThread \d+ nGpus \d+|#.*\balgbw +busbw|# nccl-tests version)",
                          RE2::Latin1);
  return RE2::PartialMatch(head.substr(0, kOpeningSize), header);
}

bool is_rl_kernel_csv(std::string_view head) {
  const std::string text = lower_case(head.substr(0, kOpeningSize));
  const bool has_columns = contains(text, "laptime_bench") ||
                           (contains(text, "benchmark_name") && contains(text, "gpu_backend"));
  return !begins_as_json(head) && has_columns && contains(text, "latency_ms");
}

bool begins_as_json(std::string_view head) {
  static const RE2 opening(R"(^\s*(\{|\[\s*([\[{\]]|$)))", RE2::Latin1);  // not "[rank0]"
  return RE2::PartialMatch(head, opening);
}

bool has_result_keys(std::string_view json) {
  return std::ranges::any_of(kTellingKeys, [&](const auto& keys) {
    return contains(json, keys.first) && contains(json, keys.second);
  });
}

bool is_result_file(std::string_view head) {
  static const RE2 first_keys(
      R"re("(total_input_tokens|tokenizer_id|random_input_len|completed_requests|throughput_qps|benchmark_params|)re"
      R"re(gpu_target|laptime_bench|ceilings|cold_ns|deterministic_ns|guidellm_version|)re"
      R"re(request_throughput|mean_ttft_ms|burstiness|best_of)"\s*:|"completed"\s*:\s*\d+,\s*"(date|duration)")re",
      RE2::Latin1);
  static const RE2 object_on_line(R"((?m)\{\s*("|\x1b|$))", RE2::Latin1);
  if (is_nccl_tests(head) || is_rl_kernel_csv(head)) return true;
  if (begins_as_json(head) && RE2::PartialMatch(head.substr(0, kOpeningSize), first_keys)) {
    return true;
  }
  return (has_result_keys(head) && RE2::PartialMatch(head, object_on_line)) ||
         has_console_output(head);
}

std::optional<std::string> why_not_read(std::string_view head) {
  static const RE2 guidellm(
      R"(Run Info[",;\t]+Run Info|Type[",;\t]+Run Id[",;\t]|type_: generative_benchmark|guidellm_version:|Benchmarks Stats:|Request Latency Statistics \()",
      RE2::Latin1);
  static const RE2 aiperf(R"((AIPerf|GenAI-Perf) \| \w+ Metrics)", RE2::Latin1);
  static const RE2 aiperf_other(
      R"re("(x_request_id|num_successful_runs|response_timestamps)"\s*:|Aggregation Type,)re",
      RE2::Latin1);
  static const RE2 batched(R"(S_PP t/s.*S_TG t/s)", RE2::Latin1);
  static const RE2 headless(R"(GiB \|.*\| +(pp|tg) ?\d+[^|]*\| +[\d.]+ )", RE2::Latin1);
  if (RE2::PartialMatch(head, guidellm)) {
    return "is GuideLLM's CSV, YAML or console output, which is not read; give its benchmarks.json";
  }
  if (RE2::PartialMatch(head, aiperf)) {
    return "is the console table of AIPerf or GenAI-Perf, which is not read; give the JSON or CSV "
           "that it exported, such as profile_export_aiperf.json";
  }
  if (RE2::PartialMatch(head, aiperf_other)) {
    return "holds the single requests of AIPerf or GenAI-Perf, or its sum of several runs, which "
           "are not read; give each run's summary, such as profile_export_aiperf.json";
  }
  if (RE2::PartialMatch(head, batched)) {
    return "is the output of llama-batched-bench or llama-sweep-bench, which is not read; that of "
           "llama-bench is";
  }
  if (RE2::PartialMatch(head, headless)) {
    return "has rows of llama-bench without their header, which names the settings; copy that too";
  }
  return std::nullopt;
}

}  // namespace laptime
