#include "laptime/commands/bench/options.h"

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/measuring.h"

namespace laptime::cli {

void BenchOptions::add_values(const bench::Axis& axis, const std::string& list) {
  static_cast<void>(axis.parse_list(list));  // This throws now for a bad value.
  request_.choices.lists[axis.name] += list + ",";
}

void BenchOptions::declare_axes(const bench::Registry& registry, std::vector<Option>& options) {
  std::vector<bench::Axis> axes;
  for (const bench::Operation& operation : registry) {
    for (const bench::Axis& axis : operation.axes) {
      if (std::ranges::count(axes, axis.name, &bench::Axis::name) > 0) continue;
      axes.push_back(axis);
      if (!axis.flag.empty()) {
        options.push_back({axis.flag, "LIST", axis.help,
                           [this, axis](auto& list) { add_values(axis, list); }, true});
      }
    }
  }
  // For Python, whose keywords are flags or the axes of a user's operation.
  options.push_back({"--axis", "NAME=LIST", "", [this, axes](auto& text) {
                       const auto [name, list] = parse_assignment(text);
                       const auto axis = std::ranges::find(axes, name, &bench::Axis::name);
                       if (axis == axes.end()) {
                         throw Error("no operation has an axis '" + name + "'");
                       }
                       add_values(*axis, list);
                     }});
}

void BenchOptions::declare_timing(std::vector<Option>& options) {
  bench::MeasureOptions& measure = request_.measure;
  const auto set_repeat = [&](auto& n) { measure.timing.repeat = parse_count(n, 1); };
  options.insert(
      options.end(),
      {{"--warmups,--warmup", "N", "Untimed calls first (default: 3)",
        [this](auto& n) { request_.warmups = parse_count(n, 0); }},
       {"--repeats,--repeat", "N", "Take N samples, in place of stopping when the noise is known",
        set_repeat},
       {"--samples", "N", "The same", set_repeat},
       {"--training-samples", "N", "The same, where there is a backward pass",
        [&](auto& n) { measure.training_samples = parse_count(n, 1); }},
       {"--max-time", "TIME", "Stop sampling a noisy row after this long (default: 3s)",
        [&](auto& text) { measure.timing.max_time = parse_duration(text); }},
       {"--timeout", "TIME", "Give up on ranks that take longer for one shape (default: 10m)",
        [this](auto& text) { request_.timeout = parse_duration(text); }}});
}

void BenchOptions::declare(const bench::Registry& registry, std::vector<Option>& options) {
  const auto add_workloads = [this](const std::string& list) {
    const bench::Axis names{.parse = [](std::string_view word) { return Value(word); }};
    for (const Value& name : names.parse_list(list)) {
      request_.workloads.push_back(*name.as<std::string>());
    }
  };
  options.insert(
      options.end(),
      {{"--workloads", "LIST",
        "all, or of " + join(bench::workload_names(registry), ", ") + " (default: the first three)",
        add_workloads, true, bench::workload_names(registry)},
       {"--smoke", "", "Tiny shapes and one sample, of every workload unless some are named",
        [this](auto&) { request_.choices.smoke = true; }},
       {"--device", "DEVICE",
        "cpu, cuda or hip, perhaps with an index (default: a GPU, if there is one)",
        [this](auto& text) { bench::parse_device(text, request_.device); }},
       {"--threads", "N", "On the CPU, use at most N threads",
        [this](auto& n) { request_.device.request.threads = parse_count(n, 1); }},
       {"--share-devices", "", "Let ranks share a GPU, which shows exactness and not speed",
        [this](auto&) { request_.share_devices = true; }},
       {"--memory-limit", "SIZE", "Take more than this for out of memory, as in 16GiB",
        [this](auto& text) { request_.memory_limit = bench::parse_bytes(text).number(); }},
       {"--seed", "N", "Of the inputs (default: 0)",
        [this](auto& n) { request_.measure.seed = parse_count(n, 0); }},
       {"--save-arrays", "DIR", "Write each row's inputs and outputs there, as safetensors",
        [this](auto& path) { request_.measure.arrays_folder = path; }}});
  declare_axes(registry, options);
  declare_timing(options);
}

}  // namespace laptime::cli
