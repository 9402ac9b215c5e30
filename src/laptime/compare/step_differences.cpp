#include "laptime/compare/step_differences.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/compare/work.h"
#include "laptime/model/fact_rules.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

/// `with` was recorded with an option of the profiler, and `without` was not.
Difference option_difference(const FactRule& rule, const Run& with, const Run& without) {
  const std::string name(rule.name);
  if (name == "launches") {
    return {name, rule.severity,
            fmt::format("only {} was recorded with {}, {}", with.name, rule.recorded, rule.effect)};
  }
  // Only PyTorch's profiler has such options; the others record what their format holds.
  if (without.text("profiler") != kPyTorch) {
    return {name, rule.severity,
            fmt::format("only {}'s trace has {}, {}", with.name, rule.recorded, rule.effect)};
  }
  return {name, rule.severity,
          fmt::format("only {} was recorded with {} ({}), {}", with.name, rule.recorded, name,
                      rule.effect)};
}

Difference value_difference(const std::string& name, const FactRule& rule, const Run& a,
                            const Run& b) {
  Difference difference{
      name, rule.severity,
      fmt::format("{} is {} in {} and {} in {}", name, a.text(name), a.name, b.text(name), b.name)};
  // More devices may share the same work, and then their number is what is being compared.
  if (name == "world_size" && measured_work_ratio(a, b) == 1) {
    difference.severity = Severity::kInfo;
    return difference;
  }
  // Two frameworks have two profilers, which the note on the frameworks covers.
  if (name == "profiler" && !a.text("framework").empty() && !b.text("framework").empty() &&
      a.text("framework") != b.text("framework")) {
    difference.severity = Severity::kInfo;
  }
  if (!rule.effect.empty()) difference.message += fmt::format(", {}", rule.effect);
  return difference;
}

void add_work_difference(const Run& a, const Run& b, std::vector<Difference>& differences) {
  const std::optional<double> work = measured_work_ratio(a, b);
  const bool differ_in_devices =
      a.number("devices") && b.number("devices") && a.number("devices") != b.number("devices");
  if (work && *work != 1) {
    differences.push_back(
        {"work", Severity::kWarning,
         fmt::format("a step of {} is {}x the work of one of {}{}", b.name, format_number(*work),
                     a.name, differ_in_devices ? ", over all their devices" : "")});
  } else if (!work && differ_in_devices && a.basis == Basis::kTrace && b.basis == Basis::kTrace) {
    differences.push_back(
        {"work", Severity::kWarning,
         fmt::format("without FLOP counts, a step of {} is only taken to be the same work as one "
                     "of {}; record with record_shapes=True to check",
                     b.name, a.name)});
  }
}

}  // namespace

std::vector<Difference> step_differences(const Run& a, const Run& b) {
  std::vector<Difference> differences;
  if (a.format != b.format) {
    const bool is_traced = a.basis == Basis::kTrace || b.basis == Basis::kTrace;
    const char* effect = is_traced ? "and the profiler slows a trace's steps"
                                   : "and each times a step in its own way";
    differences.push_back({"format", Severity::kWarning,
                           fmt::format("format is {} in {} and {} in {}, {}", a.format, a.name,
                                       b.format, b.name, effect)});
  }
  for (const auto& [name, fact] : a.facts) {
    const FactRule rule = rule_for(name);
    if (fact.role != FactRole::kCapture && rule.effect.empty()) continue;
    if (!b.facts.contains(name) || is_same(fact, b.facts.at(name))) continue;
    if (rule.recorded.empty()) {
      differences.push_back(value_difference(name, rule, a, b));
    } else if (fact.value == "true") {
      differences.push_back(option_difference(rule, a, b));
    } else {
      differences.push_back(option_difference(rule, b, a));
    }
  }
  add_work_difference(a, b, differences);
  return differences;
}

}  // namespace laptime
