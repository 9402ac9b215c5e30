#include "laptime/compare/definitions.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/readers/results/serving.h"

namespace laptime {
namespace {

// With a token in each chunk, the mean gap is about the TPOT. This much more shows several.
constexpr double kSeveralTokensInChunk = 1.2;

/// `laptime load` counts the wait for a slot. No other benchmark does.
void leave_out_wait(Run& run) {
  using enum Metric;
  const std::optional<double> before = run.value(kTime);
  for (const Metric metric :
       {kTime, kMedianTime, kP95Time, kP99Time, kTtft, kMedianTtft, kP99Ttft, kGoodput}) {
    run.figures.erase(metric);
    if (run.from_sending.contains(metric)) {
      run.figures[metric] = run.from_sending.at(metric);
    }
  }
  const double wait = before.value_or(0) - run.value(kTime).value_or(0);
  if (wait <= 0) return;
  run.doubts.push_back(
      {"queue_time", Severity::kInfo,
       fmt::format("has its latencies shown without the wait for a slot, {} on average, since "
                   "other benchmarks leave that out",
                   format_time(to_nanos(wait * 1e9)))});
}

/// SGLang spreads a chunk's gap over its tokens. Other benchmarks give the gap.
void leave_out_chunk_gaps(Run& run) {
  const std::optional<double> tpot = run.value(Metric::kTpot);
  if (!tpot || !(run.value(Metric::kItl) > kSeveralTokensInChunk * *tpot)) return;
  run.figures.erase(Metric::kItl);
  run.doubts.push_back({"itl", Severity::kInfo,
                        "has an ITL between chunks of several tokens, where SGLang's is for "
                        "each token, so it is left out; TPOT is alike in both"});
}

}  // namespace

void use_common_definitions(std::vector<Run>& runs) {
  const bool has_other_tool = std::ranges::any_of(runs, [](const Run& run) {
    return run.from_sending.empty() && run.completed != 0 && !run.figures.empty() &&
           (run.serves || run.format == "table");
  });
  const bool has_sglang = std::ranges::count(runs, "sglang", &Run::format) > 0;
  const bool has_mix = std::ranges::any_of(
      runs, [](const Run& run) { return run.facts.contains("input_per_output"); });
  for (Run& run : runs) {
    if (has_mix && run.number("input_tokens") && !run.facts.contains("input_per_output")) {
      set_token_mix(run, run.number("input_tokens"), run.number("output_tokens"));
    }
    if (has_other_tool && !run.from_sending.empty()) leave_out_wait(run);
    if (has_sglang && run.format != "sglang") leave_out_chunk_gaps(run);
  }
}

}  // namespace laptime
