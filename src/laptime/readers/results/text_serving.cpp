// Reads the JSON of `vllm bench serve`, of its forerunner benchmark_serving.py, of SGLang's
// bench_serving, and of `laptime load`.
#include "laptime/base/json.h"
#include "laptime/readers/results/format_table.h"
#include "laptime/readers/results/lookups.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

/// Renames the keys that SGLang had before version 0.2.15. Its times were in milliseconds then too.
Value with_current_sglang_keys(const Value& document) {
  static const NameAliases old_keys{{"total_input", "total_input_tokens"},
                                    {"total_output", "total_output_tokens"},
                                    {"total_output_retokenized", "total_output_tokens_retokenized"},
                                    {"mean_e2e_latency", "mean_e2e_latency_ms"},
                                    {"median_e2e_latency", "median_e2e_latency_ms"},
                                    {"median_ttft", "median_ttft_ms"},
                                    {"median_itl", "median_itl_ms"},
                                    {"output_token_throughput", "output_throughput"},
                                    {"benchmark_duration", "duration"}};
  Object members = members_of(document);
  for (Member& member : members) member.key = canonical_name(member.key, old_keys);
  return members;
}

std::vector<Run> read_text_serving(const Value& document) {
  const bool has_rate =
      at(document, "request_throughput").number() || at(document, "output_throughput").number();
  Run result;
  if (at(document, "total_output_retokenized").number()) {
    result = serving_result(with_current_sglang_keys(document));
  } else if (has_rate && at(document, "completed").number()) {
    result = serving_result(document);
  } else {
    return {};
  }
  add_load_keys(document, result);
  return {std::move(result)};
}

}  // namespace

ResultFormat text_serving_format() {
  return {
      .key_pairs = {{"output_throughput", "completed"},
                    {"total_output_retokenized", "benchmark_duration"}},
      .opening_pattern = R"re("(total_input_tokens|tokenizer_id|random_input_len|burstiness|)re"
                         R"re(request_throughput|mean_ttft_ms|best_of)"\s*:|)re"
                         R"re("completed"\s*:\s*\d+,\s*"(date|duration)")re",
      .read_json = read_text_serving,
  };
}

}  // namespace laptime
