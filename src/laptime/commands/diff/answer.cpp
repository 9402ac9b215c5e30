#include "laptime/commands/diff/answer.h"

#include "laptime/base/text.h"
#include "laptime/commands/views/common.h"
#include "laptime/commands/views/comparability.h"
#include "laptime/commands/views/verdict.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {
namespace {

bool is_unprofiled(const Run& run) {
  return run.basis == Basis::kLog && !run.steps->counts_profiled_steps();
}

}  // namespace

Object answer_data(const RunPair& pair, const Judgement* of_times, Object a, Object b) {
  Value delta;
  Value interval;
  if (of_times != nullptr) {
    delta = of_times->mean_delta();
    interval = interval_data(*of_times);
  }
  std::optional<double> unprofiled_ratio;
  bool is_predicted = false;
  if (is_unprofiled(pair.a) && is_unprofiled(pair.b)) {
    unprofiled_ratio = pair.comparison.ratio_of_means();
  } else if (pair.a.job && pair.b.job) {
    const std::optional<Estimate> of_a = pair.a.job->without_profiler();
    const std::optional<Estimate> of_b = pair.b.job->without_profiler();
    if (of_a && of_b) unprofiled_ratio = share(of_b->time, of_a->time);
    is_predicted = !pair.a.job->unprofiled_step || !pair.b.job->unprofiled_step;
  }
  std::optional<std::string> stage;
  if (pair.a.steps) stage = pair.a.steps->stage;
  return {{"command", "diff"},
          {"verdict", name_of(pair.comparison.verdict)},
          {"stage", stage},
          {"a", std::move(a)},
          {"b", std::move(b)},
          {"delta_ns", std::move(delta)},
          {"ratio", pair.comparison.ratio_of_means()},
          {"like_for_like_ratio", pair.comparison.like_for_like_ratio()},
          {"unprofiled_ratio", unprofiled_ratio},
          {"unprofiled_is_predicted", value_if(unprofiled_ratio.has_value(), is_predicted)},
          {"metric", name_of(pair.comparison.metric)},
          {"interval", std::move(interval)},
          {"threshold", pair.options.threshold},
          {"gate", gate_data(pair.gate)}};
}

std::optional<std::string> found_steps_sentence(const RunPair& pair) {
  if (!pair.a.steps || !pair.b.steps) return std::nullopt;
  const StepLog& a = pair.a.steps->log;
  const StepLog& b = pair.b.steps->log;
  if (!a.is_of_hook() || !b.is_of_hook()) return std::nullopt;
  std::string text = "Steps are " + a.steps_are;
  if (a.steps_are != b.steps_are) text += " in A, and " + b.steps_are + " in B";
  const bool needs_more = pair.comparison.verdict == Verdict::kUnsure && pair.comparison.is_sound;
  if (needs_more && (a.leaves_out_after_trace || b.leaves_out_after_trace)) {
    text += "; only those before the trace count, and `laptime run --steps N` times more";
  }
  return printable(text) + ".";
}

std::vector<std::string> caution_sentences(const RunPair& pair) {
  std::vector<std::string> shown_elsewhere{"warmup"};  // by the steps that are left out
  if (pair.a.basis == Basis::kTrace) {
    // The lines that name A and B show these.
    shown_elsewhere.insert(shown_elsewhere.end(),
                           {"device", "devices", "traced_devices", "layout"});
  }
  return comparability_sentences(pair.comparability, "Also, ", shown_elsewhere);
}

}  // namespace laptime
