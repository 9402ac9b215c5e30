#include "laptime/explain/wording/phrases.h"

#include <fmt/format.h>

#include <map>

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/amounts.h"

namespace laptime {

std::string change_text(const std::string& a, const std::string& b) {
  return a + " -> " + b;
}

std::string count_change_text(double a, double b) {
  return change_text(format_number(a), format_number(b));
}

std::string time_change_text(Nanos a, Nanos b) {
  return change_text(format_time(a), format_time(b));
}

std::string rate_text(const Line& line) {
  if (is_matrix(line.key.category)) {
    if (const auto tflops = achieved_tflops(line)) return format_number(*tflops) + " TFLOP/s";
  } else if (const auto gbps = achieved_gbps(line)) {
    return format_number(*gbps) + " GB/s";
  }
  return "";
}

std::string direction_text(const std::string& copy_operation) {
  if (copy_operation == "memcpy_h2d") return "host to device";
  if (copy_operation == "memcpy_d2h") return "device to host";
  if (copy_operation == "memcpy_p2p") return "between devices";
  return "on the device";
}

std::string compiling_steps_text(const Job& job) {
  // A step that compiles for less of its time than this is not noticeably slower for it.
  constexpr double kMinCompilingShare = 0.01;
  constexpr std::size_t kMaxListed = 3;
  std::map<std::size_t, Nanos> longest_by_step;
  for (const RankProfile& rank : job.profile.ranks) {
    for (std::size_t i = 0; i < rank.steps.size(); ++i) {
      const Step& step = rank.steps[i];
      if (step.use == StepUse::kSteady &&
          step.compiling > fraction_of(step.duration, kMinCompilingShare)) {
        longest_by_step[i] = std::max(longest_by_step[i], step.compiling);
      }
    }
  }
  if (longest_by_step.empty()) return "steady steps";
  std::vector<std::string> items;
  for (const auto& [i, time] : longest_by_step) {
    items.push_back(fmt::format("step {} ({})", i, format_time(time)));
  }
  return list_in_words(items, kMaxListed);
}

std::string blocking_switch(const Job& job) {
  const bool is_amd = std::ranges::any_of(device_names(job), [](const std::string& name) {
    return contains_any(name, {"AMD", "Instinct", "Radeon"});
  });
  return is_amd ? "HIP_LAUNCH_BLOCKING=1" : "CUDA_LAUNCH_BLOCKING=1";
}

std::map<std::string, std::string> size_words(std::int64_t size, std::int64_t alignment) {
  // A multiple of 16 is aligned in any type of a byte or more. One of 64 also suits the kernels'
  // tiles, and from this size on it adds at most an eighth.
  constexpr std::int64_t kMinSizeForCoarsePadding = 512;
  const std::int64_t multiple = size < kMinSizeForCoarsePadding ? 16 : 64;
  const Int128 padded = (Int128{size} + multiple - 1) / multiple * multiple;
  return {{"size", std::to_string(size)},
          {"alignment", std::to_string(alignment)},
          {"multiple", std::to_string(multiple)},
          {"padded", fmt::format("{}", padded)}};
}

std::string brief_location(const std::string& path) {
  constexpr std::size_t kMaxLength = 44;  // which leaves room for a sentence around it on one line
  std::string_view end = path;
  while (end.size() > kMaxLength && contains(end, "/")) end.remove_prefix(end.find('/') + 1);
  return std::string(end);
}

}  // namespace laptime
