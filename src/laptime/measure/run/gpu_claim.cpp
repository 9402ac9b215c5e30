#include "laptime/measure/run/gpu_claim.h"

#include <fmt/format.h>

#include <filesystem>

#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/machine/visible_gpus.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/measure/run/keeper.h"

namespace laptime {
namespace {

// A laptime that a measured command runs must not wait for its parent's GPUs.
constexpr const char* kHeldVariable = "LAPTIME_GPUS_HELD";
// An empty GPU shows a few hundred megabytes as used; a CUDA context takes more.
constexpr double kMostUsedWhenEmpty = 400 << 20;

bool is_occupied(const Gpu& gpu) {
  return gpu.used_bytes > kMostUsedWhenEmpty;
}

std::string lock_path(const Gpu& gpu, const Variables& variables) {
  std::string id = gpu.uuid.empty() ? gpu.vendor + std::to_string(gpu.index) : gpu.uuid;
  std::ranges::replace(id, '/', '_');
  return value_in(variables, "LAPTIME_LOCK_DIR").value_or("/tmp") + "/laptime-" + id + ".lock";
}

/// Slices of one GPU share its lock, as they do its power and its clocks.
bool try_add(const Gpu& gpu, const Variables& variables, GpuClaim& claim) {
  if (std::ranges::count(claim.gpus, gpu.index, &Gpu::index) > 0) return true;
  if (!variables.contains(kHeldVariable)) {
    FileLock lock = try_lock(lock_path(gpu, variables));
    if (!lock) return false;
    claim.locks.push_back(std::move(lock));
  }
  claim.gpus.push_back(gpu);
  return true;
}

/// All or none, so that two that wait cannot each hold what the other needs.
std::optional<GpuClaim> try_claim(const std::vector<VisibleGpu>& candidates, std::size_t count,
                                  const std::vector<Gpu>& all, const Variables& variables) {
  GpuClaim claim;
  std::vector<VisibleGpu> chosen;
  for (const VisibleGpu& candidate : candidates) {
    if (chosen.size() < count && try_add(candidate.gpu, variables, claim)) {
      chosen.push_back(candidate);
    }
  }
  if (chosen.size() < count) return std::nullopt;
  if (!std::ranges::all_of(chosen, &VisibleGpu::is_certain)) {
    if (claim.gpus.size() < all.size()) claim.uncertain_count = count;
    for (const Gpu& gpu : all) {
      if (!try_add(gpu, variables, claim)) return std::nullopt;
    }
  }
  if (count < candidates.size()) claim.changes = showing_only(chosen);
  if (count > 0) claim.changes[kHeldVariable] = "1";
  return claim;
}

std::string process_text(const Gpu& gpu, const GpuProcess& process) {
  return fmt::format("{} (process {}) was on GPU {}", process.name, process.pid, gpu.index);
}

}  // namespace

GpuClaim claim_gpus(const GpuProbe& probe, const Variables& variables, std::optional<int> count,
                    const Say& say) {
  const std::vector<Gpu> now = probe.sample();
  std::vector<VisibleGpu> visible = visible_gpus(probe.gpus(), variables);
  const std::size_t wanted = count ? static_cast<std::size_t>(*count) : visible.size();
  if (probe.gpus().empty()) return {};
  if (wanted > visible.size()) {
    return {.lack = fmt::format("needs {}, and {} can be seen", count_of(wanted, "GPU"),
                                visible.size())};
  }
  std::stable_partition(visible.begin(), visible.end(), [&](const VisibleGpu& device) {
    const auto state = std::ranges::find(now, device.gpu.index, &Gpu::index);
    return state == now.end() || !is_occupied(*state);
  });
  std::optional<GpuClaim> claim = try_claim(visible, wanted, probe.gpus(), variables);
  if (!claim) say("waiting for a GPU that another measurement is using");
  while (!claim) {
    pause_briefly();
    claim = try_claim(visible, wanted, probe.gpus(), variables);
  }
  return std::move(*claim);
}

std::vector<std::string> find_tenants(const GpuProbe& probe, const std::vector<Gpu>& gpus) {
  std::vector<std::string> tenants;
  if (gpus.empty()) return tenants;
  const std::vector<GpuProcess> processes = probe.processes();
  for (const Gpu& gpu : probe.sample()) {
    if (std::ranges::count(gpus, gpu.index, &Gpu::index) == 0) continue;
    const auto process = std::ranges::find(processes, gpu.uuid, &GpuProcess::uuid);
    if (process != processes.end()) {
      tenants.push_back(process_text(gpu, *process));
    } else if (is_occupied(gpu)) {
      tenants.push_back(
          fmt::format("something held {} of GPU {}", format_bytes(*gpu.used_bytes), gpu.index));
    }
  }
  return tenants;
}

std::vector<std::string> find_strangers(const GpuProbe& probe, const std::vector<Gpu>& gpus) {
  const std::vector<GpuProcess> processes = probe.processes();
  const std::vector<pid_t> own = descendants_of(::getpid());
  std::vector<std::string> strangers;
  for (const GpuProcess& process : processes) {
    const auto gpu = std::ranges::find(gpus, process.uuid, &Gpu::uuid);
    if (gpu == gpus.end() || process.pid <= 1 || std::ranges::count(own, process.pid) > 0) continue;
    // In a container the driver's number may be that of another process here.
    const std::string words = read_if_there(fmt::format("/proc/{}/cmdline", process.pid));
    const std::string name = std::filesystem::path(process.name).filename();
    if (!name.empty() && contains(words, name)) strangers.push_back(process_text(*gpu, process));
  }
  return strangers;
}

}  // namespace laptime
