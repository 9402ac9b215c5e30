#include "laptime/measure/run/sampler.h"

#include "laptime/measure/run/gpu_claim.h"

namespace laptime {
namespace {

// Each sample starts the vendor's tool, which would disturb the command if it ran much more often.
constexpr Nanos kSampleInterval = 1s;
// Looking for other tenants starts the tool once more, so only some rounds do it. The first round
// is left out, because the command is only starting then.
constexpr int kRoundsPerTenantCheck = 5;
constexpr int kFirstTenantCheckRound = 2;

}  // namespace

GpuSampler::GpuSampler(const GpuProbe& probe, std::vector<Gpu> gpus)
    : probe_(probe), gpus_(std::move(gpus)) {
  if (gpus_.empty()) return;
  thread_ = std::jthread([this](const std::stop_token& stop) { sample_until(stop); });
}

GpuSamples GpuSampler::finish() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
  return std::move(result_);
}

void GpuSampler::sample_until(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto start = std::chrono::steady_clock::now();
  for (int round = 1; !stop.stop_requested(); ++round) {
    std::vector<Gpu> now = probe_.sample();
    const Nanos time = std::chrono::steady_clock::now() - start;
    for (Gpu& gpu : now) {
      if (find_gpu(gpus_, gpu.index) != nullptr) result_.samples.push_back({time, std::move(gpu)});
    }
    if (round % kRoundsPerTenantCheck == kFirstTenantCheckRound) {
      std::ranges::move(find_tenants_during_run(probe_, gpus_),
                        std::back_inserter(result_.tenants));
    }
    wakeup_.wait_until(lock, stop, start + round * kSampleInterval, [] { return false; });
  }
}

}  // namespace laptime
