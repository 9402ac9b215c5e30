#include "laptime/results/formats.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/report/json_value.h"
#include "laptime/results/grid.h"

namespace laptime {
namespace {

constexpr std::size_t kMostResults = 20'000;

bool is_nccl_tests(std::string_view head) {
  static const RE2 header(R"((?m)# nThread \d+ nGpus \d+|#.*\balgbw +busbw|# nccl-tests version)",
                          RE2::Latin1);
  return RE2::PartialMatch(head, header);
}

bool is_rl_kernel_csv(std::string_view head) {
  const std::string text = lower_case(head.substr(0, 4096));
  return contains(text, "benchmark_name") && contains(text, "gpu_backend") &&
         contains(text, "latency_ms");
}

bool is_json(std::string_view head) {
  return trim_front(head).find_first_of("{[") == 0;
}

/// How it did against its SLO, and what `laptime load` warned of. Failures are noted for every
/// result anyway.
void add_load_doubts(const Value& document, Result& result) {
  if (const auto goodput = at(document, "request_goodput").number(); goodput >= 0) {
    result.figures[Metric::kGoodput] = {*goodput};
  }
  if (const auto met = at(document, "slo_attainment_rate").number(); met && *met < 0.99) {
    result.doubts.push_back(
        {"slo", Severity::kWarning,
         "met its SLO in " + format_percent(*met) + " of requests; see --metric goodput"});
  }
  for (const Value& doubt : items_of(at(document, "doubts"))) {
    const std::string code = text_of(at(doubt, "code"));
    if (code != "requests-failed") {
      result.doubts.push_back(
          {code, Severity::kWarning, "warns that " + text_of(at(doubt, "message"))});
    }
  }
}

std::vector<Result> results_in_json(const std::string& text, Warnings& warnings) {
  std::vector<Result> results;
  std::size_t others = 0;
  const auto add = [&](const Value& document) {
    if (at(document, "laptime_load").number() > 1) {
      throw Error("is of a later version than this laptime reads; upgrade it");
    }
    std::optional<Result> result = read_diffusion_serving(document);
    if (!result) result = read_text_serving(document);
    if (result) add_load_doubts(document, *result);
    const std::vector<Result> rows = result ? std::vector{*result} : read_rl_kernel(document);
    results.insert(results.end(), rows.begin(), rows.end());
    if (rows.empty()) ++others;
  };
  for (const Value& document : parse_json_values(text)) {
    if (!at(document, "laptime_bench").is_null()) return read_bench_run(document);
    const List& points = items_of(at(document, "points"));  // of a report of `laptime load`
    if (document.as<List>() == nullptr && points.empty()) add(document);
    for (const Value& point : points) add(point);
    for (const Value& item : items_of(document)) add(item);
  }
  if (others > 0 && !results.empty()) {
    warnings.push_back({"not-a-result", count_of(others, "object") + " in it held no result"});
  }
  return results.size() > kMostResults ? results : merge_repeats(std::move(results));
}

}  // namespace

bool is_result_file(std::string_view head) {
  static const RE2 keys(
      R"re("(total_input_tokens|tokenizer_id|random_input_len|completed_requests|throughput_qps|benchmark_params|)re"
      R"re(gpu_target|laptime_bench|ceilings|cold_ns|deterministic_ns|)re"
      R"re(request_throughput|mean_ttft_ms|burstiness|best_of)"\s*:|"completed"\s*:\s*\d+,\s*"(date|duration)")re",
      RE2::Latin1);
  return is_nccl_tests(head) ||
         (is_json(head) ? RE2::PartialMatch(head, keys) : is_rl_kernel_csv(head));
}

std::vector<Result> read_result_file(const std::string& text, Warnings& warnings,
                                     const TableOptions& options) {
  std::vector<Result> results;
  if (is_nccl_tests(std::string_view(text).substr(0, 4096))) {
    results = read_nccl_tests(text, warnings);
  } else if (is_json(text)) {
    results = results_in_json(text, warnings);
  } else {
    const Grid grid(text, options, warnings);
    const bool is_ours = contains(lower_case(text.substr(0, 4096)), "laptime_bench");
    results = is_ours ? read_bench_csv(grid) : read_rl_kernel_csv(grid);
  }
  if (results.empty()) throw Error("begins as a benchmark's result does, but holds none");
  if (results.size() > kMostResults) throw Error("holds over 20,000 results");
  return results;
}

}  // namespace laptime
