#include "laptime/measure/run/gpu_usage.h"

#include <set>

#include "laptime/base/check.h"
#include "laptime/base/statistics.h"
#include "laptime/report/render.h"

namespace laptime {
namespace {

// With fewer samples, the command's start and end would decide the figure.
constexpr std::size_t kMinPowerSamples = 3;
// Samples are due each second. Across a longer gap than this, the power would be a guess.
constexpr Nanos kMaxSampleGap = 3s;
// A sample is busy from this share of the run's peak utilization. Starting up and compiling stay
// below it: they draw little power, and are no part of a step.
constexpr double kMinBusyShareOfPeak = 0.5;
// A GPU did work if its memory grew by more than this, which is less than any runtime's context.
constexpr double kMaxIdleGrowthBytes = 64 << 20;
// It also did work if its utilization passed this, which a display or a monitor does not reach.
constexpr double kMaxIdleUtilization = 0.05;
// The tools average utilization over up to a second, so earlier samples may show an earlier run.
constexpr Nanos kUtilizationWindow = 1s;

/// The samples of one GPU, of which there is at least one.
using SampleSeries = std::vector<const GpuSample*>;

/// Integrates the power by trapezoids. The first and last readings are held to the ends of the run.
std::optional<double> energy_of(const SampleSeries& series, Nanos wall) {
  if (series.size() < kMinPowerSamples) return std::nullopt;
  std::vector<std::pair<Nanos, double>> readings;
  for (const GpuSample* sample : series) {
    const std::optional<double> watts = sample->gpu.power_w;
    if (!watts) return std::nullopt;
    readings.emplace_back(std::min(sample->time, wall), *watts);
  }
  double previous_watts = readings.front().second;
  const double last_watts = readings.back().second;
  readings.emplace_back(wall, last_watts);

  double joules = 0;
  Nanos previous_time = 0ns;
  for (const auto& [time, watts] : readings) {
    const Nanos gap = time - previous_time;
    if (gap > kMaxSampleGap) return std::nullopt;
    joules += (previous_watts + watts) / 2 * to_double(gap) / 1e9;
    previous_time = time;
    previous_watts = watts;
  }
  return joules;
}

/// Returns one of the readings of each busy sample.
std::vector<double> busy_readings(const SampleSeries& series, std::optional<double> Gpu::*reading) {
  double peak = 0;
  for (const GpuSample* sample : series) peak = std::max(peak, sample->gpu.utilization.value_or(0));
  std::vector<double> readings;
  for (const GpuSample* sample : series) {
    const std::optional<double> value = sample->gpu.*reading;
    if (value && sample->gpu.utilization >= kMinBusyShareOfPeak * peak) readings.push_back(*value);
  }
  return readings;
}

std::optional<double> busy_power_of(const SampleSeries& series) {
  const std::vector<double> watts = busy_readings(series, &Gpu::power_w);
  if (watts.size() < kMinPowerSamples) return std::nullopt;
  return median(watts);
}

bool did_work(const SampleSeries& series) {
  const double bytes_at_start = series.front()->gpu.used_bytes.value_or(0);
  return std::ranges::any_of(series, [&](const GpuSample* sample) {
    const bool has_grown = sample->gpu.used_bytes > bytes_at_start + kMaxIdleGrowthBytes;
    const bool is_busy =
        sample->time > kUtilizationWindow && sample->gpu.utilization > kMaxIdleUtilization;
    return has_grown || is_busy;
  });
}

std::optional<double> sum_if_known(std::optional<double> a, std::optional<double> b) {
  if (!a || !b) return std::nullopt;
  return *a + *b;
}

Value throttling_cell(const Gpu& gpu) {
  if (gpu.throttling && gpu.throttling->empty()) return "none";
  return gpu.throttling;
}

}  // namespace

GpuUsage gpu_usage(const std::vector<GpuSample>& samples, Nanos wall, bool all_used) {
  CHECK(std::ranges::is_sorted(samples, {}, &GpuSample::time));
  std::map<int, SampleSeries> by_gpu;
  for (const GpuSample& sample : samples) by_gpu[sample.gpu.index].push_back(&sample);
  if (!all_used) std::erase_if(by_gpu, [](const auto& entry) { return !did_work(entry.second); });
  if (by_gpu.empty()) return {};

  GpuUsage usage{.energy_j = 0, .busy_power_w = 0};
  std::set<std::string> reasons;
  std::set<Nanos> known_times;      // when any GPU said whether it was throttled
  std::set<Nanos> throttled_times;  // when any GPU was
  for (const auto& [index, series] : by_gpu) {
    usage.indices.push_back(index);
    usage.samples = std::max(usage.samples, series.size());
    usage.energy_j = sum_if_known(usage.energy_j, energy_of(series, wall));
    usage.busy_power_w = sum_if_known(usage.busy_power_w, busy_power_of(series));
    if (const std::optional<double> clock = median(busy_readings(series, &Gpu::clock_mhz))) {
      usage.busy_clock_mhz = std::min(*clock, usage.busy_clock_mhz.value_or(*clock));
    }
    for (const GpuSample* sample : series) {
      const Gpu& gpu = sample->gpu;
      usage.peak_bytes = std::max(usage.peak_bytes, gpu.used_bytes);
      if (!gpu.throttling) continue;
      reasons.insert(gpu.throttling->begin(), gpu.throttling->end());
      known_times.insert(sample->time);
      if (!gpu.throttling->empty()) throttled_times.insert(sample->time);
    }
  }
  usage.throttling.assign(reasons.begin(), reasons.end());
  if (!known_times.empty()) {
    usage.throttled =
        static_cast<double>(throttled_times.size()) / static_cast<double>(known_times.size());
  }
  return usage;
}

std::string samples_csv(const std::vector<GpuSample>& samples) {
  List rows;
  for (const auto& [time, gpu] : samples) {
    rows.emplace_back(Object{{"time_ns", time},
                             {"gpu", gpu.index},
                             {"power_w", gpu.power_w},
                             {"used_bytes", integer_if_whole(gpu.used_bytes)},
                             {"utilization", gpu.utilization},
                             {"clock_mhz", gpu.clock_mhz},
                             {"temperature_c", gpu.temperature_c},
                             {"throttling", throttling_cell(gpu)}});
  }
  return render_csv({.data = {{"samples", std::move(rows)}}, .main_table = "samples"}, "");
}

}  // namespace laptime
