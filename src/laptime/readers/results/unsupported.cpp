// Benchmarks' output that laptime recognises but does not read, and what to give it instead.
#include <re2/re2.h>

#include <array>

#include "laptime/readers/results/reader.h"

namespace laptime {

std::optional<std::string> why_not_read(std::string_view head) {
  struct UnsupportedOutput {
    const char* pattern;
    const char* message;
    RE2 regex{pattern, RE2::Latin1};
  };
  static const std::array<UnsupportedOutput, 6> outputs{{
      {R"(\bpredicted\W+step_ns\W+low_ns|now_ns\W+predicted_ns|Layouts, by their predicted step)",
       "is a prediction of laptime's, and no measurement; run the change, and give that run"},
      {R"(Run Info[",;\t]+Run Info|Type[",;\t]+Run Id[",;\t]|type_: generative_benchmark|)"
       R"(guidellm_version:|Benchmarks Stats:|Request Latency Statistics \()",
       "is GuideLLM's CSV, YAML or console output, which is not read; give its benchmarks.json"},
      {R"((AIPerf|GenAI-Perf) \| \w+ Metrics)",
       "is the console table of AIPerf or GenAI-Perf, which is not read; give the JSON or CSV "
       "that it exported, such as profile_export_aiperf.json"},
      {R"re("(x_request_id|num_successful_runs|response_timestamps)"\s*:|Aggregation Type,)re",
       "holds the single requests of AIPerf or GenAI-Perf, or its sum of several runs, which "
       "are not read; give each run's summary, such as profile_export_aiperf.json"},
      {R"(S_PP t/s.*S_TG t/s)",
       "is the output of llama-batched-bench or llama-sweep-bench, which is not read; that of "
       "llama-bench is"},
      {R"(GiB \|.*\| +(pp|tg) ?\d+[^|]*\| +[\d.]+ )",
       "has rows of llama-bench without their header, which names the settings; copy that too"},
  }};
  for (const UnsupportedOutput& output : outputs) {
    if (RE2::PartialMatch(head, output.regex)) return output.message;
  }
  return std::nullopt;
}

}  // namespace laptime
