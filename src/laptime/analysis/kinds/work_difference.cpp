#include "laptime/analysis/kinds/work_difference.h"

namespace laptime {
namespace {

// Work that is less of a step than this leaves the step of the same kind.
constexpr double kMinAddedShare = 0.05;
// Steps of one kind vary by less than this factor, as the rule for warm-up also assumes.
constexpr double kMinLongerStep = 1.25;
// A library runs more or fewer kernels as its shapes change, but by less than this share.
constexpr double kKernelCountTolerance = 0.25;
constexpr const char* kOptimiserWork = "optimiser";

struct Addition {
  const StepActivity& activity;
  double time;
  bool is_new;  ///< The other step has it half as often at most.
};

std::vector<Addition> additions(const StepWork& step, const StepWork& other) {
  using Source = StepActivity::Source;
  std::vector<Addition> found;
  for (const auto& [activity, own] : step.activities) {
    // The first pass after an update sets the gradients that later ones add to.
    if (activity.phase == Phase::kBackward && activity.name == "add") continue;
    const auto in_other = other.activities.find(activity);
    const double calls = in_other == other.activities.end() ? 0 : in_other->second.calls;
    const double more = own.calls - calls;
    if (more <= 0 || (activity.source == Source::kAnnotation && calls > 0)) continue;
    if (activity.source == Source::kKernels && more < kKernelCountTolerance * own.calls) continue;
    found.push_back({activity, to_double(own.time) * more / own.calls, more >= calls});
  }
  return found;
}

AddedWork name_addition(const Addition& addition, const StepWork& step, const StepWork& other) {
  // Reading a loss takes microseconds, and a model's weights far longer.
  constexpr double kMinCheckpointCopyNs = 1e6;
  const StepActivity& activity = addition.activity;
  if (activity.phase == Phase::kOptimiser || activity.category == Category::kOptimiser) {
    return {kOptimiserWork, !other.has(Phase::kOptimiser)};
  }
  const bool trains = other.has(Phase::kBackward);
  if (activity.name == "memcpy_d2h") {
    return {addition.time >= kMinCheckpointCopyNs ? "checkpoint" : "logging", true};
  }
  if (activity.phase == Phase::kBackward && !trains) return {"backward pass", true};
  if (activity.phase == Phase::kForward && trains &&
      step.forward_products > other.forward_products) {
    return {"evaluation", true};
  }
  if (activity.source == StepActivity::Source::kFixedKernel) return {"another program", true};
  if (activity.name.empty()) return {std::string(name_of(activity.category))};
  return {activity.name, activity.category == Category::kCopy};
}

}  // namespace

bool adds_work(const StepWork& step, const StepWork& other) {
  double added = 0;
  bool does_something_new = false;
  for (const Addition& addition : additions(step, other)) {
    added += addition.time;
    does_something_new = does_something_new || addition.is_new;
  }
  const double shorter = to_double(std::min(step.length, other.length));
  // Saving or logging may give the device little to do, and still hold it up for long.
  const bool takes_longer = to_double(step.length) > kMinLongerStep * to_double(other.length);
  return added > kMinAddedShare * shorter || (does_something_new && takes_longer);
}

AddedWork added_work(const StepWork& step, const StepWork& other) {
  std::map<std::pair<std::string, bool>, double> by_name;
  std::map<std::string, double> annotations;
  double all = 0;
  for (const Addition& addition : additions(step, other)) {
    if (addition.activity.source == StepActivity::Source::kAnnotation) {
      annotations[addition.activity.name] += addition.time;
      continue;
    }
    const AddedWork work = name_addition(addition, step, other);
    by_name[{work.name, work.is_known}] += addition.time;
    all += addition.time;
  }
  const auto time = [](const auto& entry) { return entry.second; };
  const auto most = std::ranges::max_element(by_name, {}, time);
  const bool optimises = most != by_name.end() && most->first.first == kOptimiserWork;
  // The program's own word is the best, if it covers the work.
  const auto annotation = std::ranges::max_element(annotations, {}, time);
  const double longer = to_double(step.length - other.length);
  if (annotation != annotations.end() && !optimises &&
      2 * annotation->second >= std::min(all, longer)) {
    return {annotation->first, true};
  }
  if (most == by_name.end()) return {"other work"};
  return {most->first.first, most->first.second};
}

}  // namespace laptime
