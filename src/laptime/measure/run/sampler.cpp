#include "laptime/measure/run/sampler.h"

#include <condition_variable>
#include <set>
#include <thread>

#include "laptime/base/statistics.h"
#include "laptime/measure/machine/gpu_probe.h"
#include "laptime/measure/run/gpu_claim.h"
#include "laptime/report/render.h"

namespace laptime {
namespace {

constexpr Nanos kLongestGap = 3s;
constexpr int kSamplesPerLookAround = 5;

using Series = std::vector<const GpuSample*>;

/// Trapezoids, with the first and last readings held to the ends of the run.
std::optional<double> energy_of(const Series& series, Nanos wall) {
  if (series.size() < 3) return std::nullopt;
  double joules = 0;
  for (std::size_t i = 0; i <= series.size(); ++i) {
    const GpuSample& before = *series[i == 0 ? 0 : i - 1];
    const GpuSample& after = *series[std::min(i, series.size() - 1)];
    const Nanos gap = (i == series.size() ? wall : std::min(after.time, wall)) -
                      (i == 0 ? 0ns : std::min(before.time, wall));
    if (gap > kLongestGap || !before.gpu.power_w || !after.gpu.power_w) return std::nullopt;
    joules += (*before.gpu.power_w + *after.gpu.power_w) / 2 * to_double(gap) / 1e9;
  }
  return joules;
}

/// Starting up and compiling draw little, and are no part of a step.
std::optional<double> busy_power_of(const Series& series) {
  double busiest = 0;
  for (const GpuSample* sample : series) {
    busiest = std::max(busiest, sample->gpu.utilization.value_or(0));
  }
  std::vector<double> watts;
  for (const GpuSample* sample : series) {
    if (sample->gpu.power_w && sample->gpu.utilization >= busiest / 2) {
      watts.push_back(*sample->gpu.power_w);
    }
  }
  return watts.size() < 3 ? std::nullopt : median(watts);
}

bool did_work(const Series& series) {
  return std::ranges::any_of(series, [&](const GpuSample* sample) {
    return sample->gpu.used_bytes > series[0]->gpu.used_bytes.value_or(0) + (64 << 20) ||
           (sample->time > 1s && sample->gpu.utilization > 0.05);
  });
}

void add_known(std::optional<double>& sum, std::optional<double> part) {
  sum = sum && part ? std::optional(*sum + *part) : std::nullopt;
}

}  // namespace

struct GpuSampler::Thread {
  std::mutex mutex;
  std::condition_variable_any woken;
  std::jthread thread;
};

GpuSampler::GpuSampler(const GpuProbe& probe, std::vector<Gpu> gpus)
    : thread_(std::make_unique<Thread>()) {
  if (gpus.empty()) return;
  thread_->thread = std::jthread(
      [this, &probe, gpus = std::move(gpus), &state = *thread_](const std::stop_token& stopping) {
        const auto start = std::chrono::steady_clock::now();
        std::unique_lock lock(state.mutex);
        for (int round = 1; !stopping.stop_requested(); ++round) {
          std::vector<Gpu> now = probe.sample();
          const Nanos time = std::chrono::steady_clock::now() - start;
          for (Gpu& gpu : now) {
            if (std::ranges::count(gpus, gpu.index, &Gpu::index) > 0) {
              samples.push_back({time, std::move(gpu)});
            }
          }
          if (round % kSamplesPerLookAround == 2) {
            std::ranges::move(find_strangers(probe, gpus), std::back_inserter(strangers));
          }
          state.woken.wait_until(lock, stopping, start + round * 1s, [] { return false; });
        }
      });
}

GpuSampler::~GpuSampler() {
  stop();
}

void GpuSampler::stop() {
  thread_->thread = {};
}

GpuUsage gpu_usage(const std::vector<GpuSample>& samples, Nanos wall, bool all_used) {
  std::map<int, Series> by_gpu;
  for (const GpuSample& sample : samples) by_gpu[sample.gpu.index].push_back(&sample);
  std::erase_if(by_gpu, [&](const auto& entry) { return !all_used && !did_work(entry.second); });
  if (by_gpu.empty()) return {};
  GpuUsage usage{.energy_j = 0, .busy_power_w = 0};
  std::set<std::string> reasons;
  std::map<Nanos, bool> throttled;
  for (const auto& [index, series] : by_gpu) {
    usage.indices.push_back(index);
    usage.samples = std::max(usage.samples, series.size());
    add_known(usage.energy_j, energy_of(series, wall));
    add_known(usage.busy_power_w, busy_power_of(series));
    for (const GpuSample* sample : series) {
      usage.peak_bytes = std::max(usage.peak_bytes, sample->gpu.used_bytes);
      if (!sample->gpu.throttling) continue;
      reasons.insert(sample->gpu.throttling->begin(), sample->gpu.throttling->end());
      throttled[sample->time] |= !sample->gpu.throttling->empty();
    }
  }
  usage.throttling.assign(reasons.begin(), reasons.end());
  const auto count =
      std::ranges::count_if(throttled, [](const auto& entry) { return entry.second; });
  if (!throttled.empty()) {
    usage.throttled = static_cast<double>(count) / static_cast<double>(throttled.size());
  }
  return usage;
}

std::string samples_csv(const std::vector<GpuSample>& samples) {
  List rows;
  for (const auto& [time, gpu] : samples) {
    rows.emplace_back(Object{
        {"time_ns", time},
        {"gpu", gpu.index},
        {"power_w", gpu.power_w},
        {"used_bytes", tidy(gpu.used_bytes)},
        {"utilization", gpu.utilization},
        {"clock_mhz", gpu.clock_mhz},
        {"temperature_c", gpu.temperature_c},
        {"throttling",
         gpu.throttling == std::vector<std::string>{} ? Value("none") : Value(gpu.throttling)}});
  }
  return render_csv({{{"samples", std::move(rows)}}, "samples"}, "");
}

}  // namespace laptime
