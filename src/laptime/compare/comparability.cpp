#include "laptime/compare/comparability.h"

#include <fmt/format.h>

#include <set>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

struct ProfilerOption {
  const char* field;
  Severity severity;
  const char* recorded;
  const char* effect;
};

constexpr auto kOptions = std::to_array<ProfilerOption>({
    {"with_stack", Severity::kWarning, "Python stacks", "which inflates its host time"},
    {"profile_memory", Severity::kWarning, "memory events", "which adds to its host time"},
    {"with_operators", Severity::kWarning, "operators", "so lines match by category alone"},
    {"record_shapes", Severity::kWarning, "shapes", "so lines cannot be matched by shape"},
});

/// Its values over the job's ranks; empty if none records it.
std::string property(const Job& job, const std::string& name) {
  std::set<std::string> values;
  for (const RankProfile& rank : job.profile.ranks) {
    if (const auto found = rank.properties.find(name); found != rank.properties.end()) {
      values.insert(found->second);
    }
  }
  return join({values.begin(), values.end()}, ", ");
}

bool is_on(const Job& job, const char* option) {
  const std::string value = property(job, option);
  return value == "1" || value == "true";
}

std::string runtime(const Job& job) {
  if (!property(job, "hip_runtime_version").empty()) {
    return "HIP " + property(job, "hip_runtime_version");
  }
  const std::string cuda = property(job, "cuda_runtime_version");
  return cuda.empty() ? "" : "CUDA " + cuda;
}

std::string world_size(const Job& job) {
  const std::string stated = property(job, "world_size");
  return stated.empty() ? std::to_string(job.profile.ranks.size()) : stated;
}

std::string traced_devices(const Job& job) {
  std::size_t count = 0;
  for (const RankProfile& rank : job.profile.ranks) count += rank.devices.size();
  return std::to_string(count);
}

std::string profiler(const Job& job) {
  const std::string stated = property(job, kProfilerProperty);
  return stated.empty() ? kPyTorch : stated;
}

void add_options(const Job& a, const Job& b, const SideNames& names, std::vector<Difference>& all) {
  for (const ProfilerOption& option : kOptions) {
    if (is_on(a, option.field) == is_on(b, option.field)) continue;
    const bool in_a = is_on(a, option.field);
    // Only PyTorch's profiler has such options; the others record what their format holds.
    const bool by_option = profiler(in_a ? b : a) == kPyTorch;
    if (contains(option.field, "memory") && (!by_option || profiler(a) != profiler(b))) continue;
    const std::string& name = in_a ? names.a : names.b;
    all.push_back({option.field, option.severity,
                   by_option ? fmt::format("only {} was recorded with {} ({}), {}", name,
                                           option.recorded, option.field, option.effect)
                             : fmt::format("only {}'s trace has {}, {}", name, option.recorded,
                                           option.effect)});
  }
}

}  // namespace

std::vector<Difference> comparability(const Job& a, const Job& b, const SideNames& names) {
  std::vector<Difference> all;
  const auto compare = [&](const std::string& field, Severity severity, auto&& value_of,
                           const std::string& effect = "") {
    const std::string in_a = value_of(a);
    const std::string in_b = value_of(b);
    if (in_a.empty() || in_b.empty() || in_a == in_b) return;
    all.push_back({field, severity,
                   fmt::format("{} is {} in {} and {} in {}{}", field, in_a, names.a, in_b, names.b,
                               effect)});
  };
  const auto framework = [](const Job& job) {
    const std::string name = job.framework();
    return name == kUnknownFramework ? "" : name.substr(0, name.find(':'));
  };
  compare("framework", Severity::kWarning, framework, ", so most lines match by category alone");
  compare("profiler",
          framework(a) == framework(b) || framework(a).empty() || framework(b).empty()
              ? Severity::kWarning
              : Severity::kInfo,
          profiler, ", and each adds its own cost to host time");
  if (sees_host(a) != sees_host(b)) {
    all.push_back(
        {"launches", Severity::kWarning,
         fmt::format("only {} was recorded with the host's launches, so idle time has no cause",
                     sees_host(a) ? names.a : names.b)});
  }
  add_options(a, b, names, all);
  compare("world_size", Severity::kWarning, world_size, ", so a step may not be the same work");
  compare("device", Severity::kInfo, [](const Job& job) { return join(device_names(job), ", "); });
  compare("traced_devices", Severity::kInfo, traced_devices);
  compare("runtime", Severity::kInfo, runtime);
  std::set<std::string> facts{"backend"};
  for (const auto& [name, value] : a.profile.ranks.front().properties) {
    if (name.ends_with("_version") && !name.ends_with("runtime_version")) facts.insert(name);
  }
  for (const std::string& field : facts) {
    compare(field, Severity::kInfo, [&](const Job& job) { return property(job, field); });
  }
  return all;
}

std::optional<Difference> left_out_difference(const Judgement& judgement, const SideNames& names) {
  if (!judgement.with_left_out) return std::nullopt;
  const Nanos change = *judgement.with_left_out;
  return Difference{
      "warmup", Severity::kWarning,
      fmt::format("only {} has slow steps that are left out; with them, the change is {} per step",
                  change > 0ns ? names.b : names.a, format_change(change))};
}

std::optional<Difference> trace_against_log(double traced_ratio, double logged_ratio,
                                            const SideNames& names) {
  // The profiler's own cost moves a ratio by about this much.
  constexpr double kLargestDisagreement = 1.1;
  const auto [least, most] = std::minmax(traced_ratio, logged_ratio);
  if (most <= kLargestDisagreement * least) return std::nullopt;
  return Difference{
      "trace", Severity::kWarning,
      fmt::format("trace and log disagree: a step of {} takes {:.2f}x as long as one of {} "
                  "in their traces, and {:.2f}x in their logs",
                  names.b, traced_ratio, names.a, logged_ratio)};
}

}  // namespace laptime
