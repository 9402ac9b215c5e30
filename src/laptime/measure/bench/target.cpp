#include "laptime/measure/bench/target.h"

namespace laptime::bench {
namespace {

std::string architecture_of(const std::string& target) {
  constexpr std::array<std::pair<std::string_view, const char*>, 18> kFamilies{
      {{"7.5", "Turing"},
       {"7.", "Volta"},
       {"8.9", "Ada Lovelace"},
       {"8.", "Ampere"},
       {"9.", "Hopper"},
       {"10.", "Blackwell"},
       {"11.", "Blackwell"},
       {"12.", "Blackwell"},
       {"gfx906", "GCN5"},
       {"gfx908", "CDNA1"},
       {"gfx90a", "CDNA2"},
       {"gfx94", "CDNA3"},
       {"gfx95", "CDNA4"},
       {"gfx101", "RDNA1"},
       {"gfx103", "RDNA2"},
       {"gfx110", "RDNA3"},
       {"gfx115", "RDNA3.5"},
       {"gfx120", "RDNA4"}}};
  for (const auto& [start, family] : kFamilies) {
    if (target.starts_with(start)) return family;
  }
  return target;
}

}  // namespace

Target describe_target(const DeviceInfo& device, const Environment& environment) {
  Target target{.backend = device.backend,
                .name = device.name,
                .architecture = architecture_of(device.target),
                .runtime = device.runtime,
                .memory_bytes = device.memory_bytes,
                .threads = device.threads};
  if (device.is_cpu()) {
    target.name = environment.cpu.empty() ? "CPU" : environment.cpu;
    return target;
  }
  target.capability = device.target;
  target.index = device.index;
  for (const Gpu& gpu : environment.gpus) {
    if ((gpu.vendor == "amd") == (device.backend == "hip")) target.driver = gpu.driver;
  }
  return target;
}

}  // namespace laptime::bench
