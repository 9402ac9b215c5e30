#include "laptime/measure/run/gpu_claim.h"

#include <fmt/format.h>

#include <filesystem>

#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/measure/machine/visible_gpus.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/measure/run/supervisor.h"

namespace laptime {
namespace {

// An empty GPU shows a few hundred megabytes as used; a CUDA context takes more.
constexpr double kMaxUsedBytesWhenEmpty = 400 << 20;

bool is_occupied(const Gpu& gpu) {
  return gpu.used_bytes > kMaxUsedBytesWhenEmpty;
}

std::string lock_path(const Gpu& gpu, const Variables& variables) {
  std::string id = gpu.uuid;
  if (id.empty()) id = gpu.vendor + std::to_string(gpu.index);
  std::ranges::replace(id, '/', '_');
  return value_in(variables, "LAPTIME_LOCK_DIR").value_or("/tmp") + "/laptime-" + id + ".lock";
}

/// Adds `gpu` to the claim, unless another process holds its lock. The MIG slices of one GPU share
/// its lock, as they share its power and its clocks.
bool try_add(const Gpu& gpu, const Variables& variables, GpuClaim& claim) {
  if (find_gpu(claim.gpus, gpu.index) != nullptr) return true;
  if (!variables.contains(kGpusHeldVariable)) {
    FileLock lock = try_lock(lock_path(gpu, variables));
    if (!lock) return false;
    claim.locks.push_back(std::move(lock));
  }
  claim.gpus.push_back(gpu);
  return true;
}

/// Claims `count` GPUs or none, so that two waiting processes cannot each hold what the other
/// needs.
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
  if (count < candidates.size()) claim.changes = variables_to_select(chosen);
  if (count > 0) claim.changes[kGpusHeldVariable] = "1";
  return claim;
}

std::string describe_tenant(const Gpu& gpu, const GpuProcess& process) {
  return fmt::format("{} (process {}) was on GPU {}", process.name, process.pid, gpu.index);
}

}  // namespace

GpuClaim claim_gpus(const GpuProbe& probe, const Variables& variables, std::optional<int> count,
                    const ProgressCallback& on_progress) {
  if (probe.gpus().empty()) return {};
  const std::vector<Gpu> now = probe.sample();
  std::vector<VisibleGpu> visible = visible_gpus(probe.gpus(), variables);
  const std::size_t wanted = count ? static_cast<std::size_t>(*count) : visible.size();
  if (wanted > visible.size()) {
    return {.failure = fmt::format("needs {}, and {} can be seen", count_of(wanted, "GPU"),
                                   visible.size())};
  }
  std::stable_partition(visible.begin(), visible.end(), [&](const VisibleGpu& device) {
    const Gpu* state = find_gpu(now, device.gpu.index);
    return state == nullptr || !is_occupied(*state);
  });
  std::optional<GpuClaim> claim = try_claim(visible, wanted, probe.gpus(), variables);
  if (!claim) on_progress("waiting for a GPU that another measurement is using");
  while (!claim) {
    sleep_between_polls();
    claim = try_claim(visible, wanted, probe.gpus(), variables);
  }
  return std::move(*claim);
}

std::vector<std::string> find_tenants(const GpuProbe& probe, const std::vector<Gpu>& gpus) {
  std::vector<std::string> tenants;
  if (gpus.empty()) return tenants;
  const std::vector<GpuProcess> processes = probe.processes();
  for (const Gpu& gpu : probe.sample()) {
    if (find_gpu(gpus, gpu.index) == nullptr) continue;
    const auto process = std::ranges::find(processes, gpu.uuid, &GpuProcess::uuid);
    if (process != processes.end()) {
      tenants.push_back(describe_tenant(gpu, *process));
    } else if (is_occupied(gpu)) {
      tenants.push_back(fmt::format("something held {} of GPU {}",
                                    format_bytes(gpu.used_bytes.value()), gpu.index));
    }
  }
  return tenants;
}

std::vector<std::string> find_tenants_during_run(const GpuProbe& probe,
                                                 const std::vector<Gpu>& gpus) {
  const std::vector<GpuProcess> processes = probe.processes();
  const std::vector<pid_t> own = descendants_of(::getpid());
  std::vector<std::string> tenants;
  for (const GpuProcess& process : processes) {
    const auto gpu = std::ranges::find(gpus, process.uuid, &Gpu::uuid);
    if (gpu == gpus.end() || process.pid <= 1 || std::ranges::count(own, process.pid) > 0) continue;
    // In a container, the driver's process id may belong to another process here, so the names
    // must agree too.
    const std::string command_line =
        read_file_or_empty(fmt::format("/proc/{}/cmdline", process.pid));
    const std::string name = std::filesystem::path(process.name).filename();
    if (!name.empty() && contains(command_line, name)) {
      tenants.push_back(describe_tenant(*gpu, process));
    }
  }
  return tenants;
}

}  // namespace laptime
