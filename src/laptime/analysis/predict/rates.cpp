#include "laptime/analysis/predict/rates.h"

#include <fmt/format.h>

#include "laptime/analysis/roofline/roofline.h"
#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// The shares of the peaks that a large copy reaches, and a large GEMM unless the device's entry
// says otherwise.
constexpr double kMemoryShare = 0.91;
constexpr double kAmdMemoryShare = 0.8;
constexpr double kMatmulShare = 0.75;
// These types fall further short than bf16 does.
constexpr double kTf32Share = 0.85;
constexpr double kNarrowTypeShare = 0.9;
constexpr double kGigaPerTera = 1000;

/// Adds the measurements of the same kind of device, if the user has any.
DeviceRates with_measurements(const DeviceSpec& peaks, const DeviceTable& devices) {
  DeviceRates rates{peaks};
  for (const DeviceSpec& added : devices.added()) {
    if (!added.measured) continue;
    const std::optional<DeviceSpec> stated = DeviceTable().find(added.measured_on);
    if (added.name != peaks.name && !(stated && stated->name == peaks.name)) continue;
    rates.peaks = stated.value_or(peaks);
    rates.measured = added;
  }
  return rates;
}

}  // namespace

std::optional<double> DeviceRates::memory() const {
  if (measured && measured->memory_gbps) return measured->memory_gbps;
  if (!peaks.memory_gbps) return std::nullopt;
  return *peaks.memory_gbps * (peaks.is_amd() ? kAmdMemoryShare : kMemoryShare);
}

std::optional<double> DeviceRates::matrix(std::string_view type) const {
  if (measured) {
    if (const std::optional<double> rate = measured->peak(type)) return *rate * kGigaPerTera;
  }
  const std::optional<double> peak = peaks.peak(type);
  if (!peak) return std::nullopt;
  double share = peaks.matmul_share.value_or(kMatmulShare);
  if (type == "tf32") share *= kTf32Share;
  if (type.starts_with("fp8") || type.starts_with("fp4")) share *= kNarrowTypeShare;
  return *peak * kGigaPerTera * share;
}

std::optional<DeviceRates> rates_of(const Job& job, const DeviceTable& devices) {
  const std::optional<DeviceSpec> peaks = common_device(job, devices);
  if (!peaks) return std::nullopt;
  return with_measurements(*peaks, devices);
}

DeviceRates rates_named(const std::string& name, const DeviceTable& devices) {
  const std::string wanted = lower_case(trim(name));
  if (const std::optional<DeviceSpec> found = devices.find(name)) {
    return with_measurements(*found, devices);
  }
  std::vector<std::string> all;
  std::vector<std::string> similar;
  for (const DeviceSpec& spec : devices.all()) {
    if (lower_case(spec.name) == wanted) return with_measurements(spec, devices);
    all.push_back(spec.name);
    if (contains(lower_case(spec.name), wanted)) similar.push_back(spec.name);
  }
  if (!similar.empty()) {
    throw Error(fmt::format("--device '{}' needs its full name: {}", name, join(similar, ", ")));
  }
  throw Error(
      fmt::format("--device '{}' is not known; describe it with --device-spec, or name one of {}",
                  name, join(all, ", ")));
}

}  // namespace laptime
