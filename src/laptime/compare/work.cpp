#include "laptime/compare/work.h"

#include "laptime/explain/features/lines.h"
#include "laptime/model/steps/statistics.h"

namespace laptime {
namespace {

// Logs print rates with few digits, and padding adds to a trace's FLOPs. A larger difference is
// said. Beyond the tolerance of the fact "work", the runs are of different workloads.
constexpr double kSameWork = 0.05;

std::optional<double> snapped_to_one(std::optional<double> ratio) {
  if (ratio && std::abs(*ratio - 1) <= kSameWork) return 1;
  return ratio;
}

std::optional<double> positive_ratio(std::optional<double> of_b, std::optional<double> of_a) {
  if (!of_a || !of_b || !(*of_a > 0 && *of_b > 0)) return std::nullopt;
  return *of_b / *of_a;
}

std::optional<double> fact_ratio(const std::string& name, const Run& a, const Run& b) {
  return positive_ratio(b.number(name), a.number(name));
}

std::optional<double> tokens_per_step(const StepStatistics& steps) {
  if (!steps.timed || !steps.tokens_per_second) return std::nullopt;
  return *steps.tokens_per_second * to_double(steps.step) / 1e9;
}

std::optional<double> exact_device_ratio(const Run& a, const Run& b) {
  if (!a.steps || !b.steps) return std::nullopt;
  if (a.steps->kinds.serves || b.steps->kinds.serves) return std::nullopt;
  if (a.basis == Basis::kTrace && b.basis == Basis::kTrace) {
    if (a.job->has_steps() != b.job->has_steps()) return std::nullopt;
    return positive_ratio(needed_flops(*b.job), needed_flops(*a.job));
  }
  if (const auto ratio = positive_ratio(b.steps->tflops_per_step(), a.steps->tflops_per_step())) {
    return ratio;
  }
  return positive_ratio(tokens_per_step(*b.steps), tokens_per_step(*a.steps));
}

}  // namespace

std::optional<double> device_work_ratio(const Run& a, const Run& b) {
  return snapped_to_one(exact_device_ratio(a, b));
}

std::optional<double> measured_work_ratio(const Run& a, const Run& b) {
  const std::optional<double> each = exact_device_ratio(a, b);
  if (!each) return std::nullopt;
  return snapped_to_one(*each * fact_ratio("devices", a, b).value_or(1));
}

std::optional<double> work_ratio(const Run& a, const Run& b) {
  if (const std::optional<double> measured = measured_work_ratio(a, b)) return measured;
  if (const std::optional<double> whole = fact_ratio("global_batch", a, b)) return whole;
  if (const std::optional<double> each = fact_ratio("device_batch", a, b)) {
    return *each * fact_ratio("devices", a, b).value_or(1);
  }
  return fact_ratio("batch", a, b);
}

}  // namespace laptime
