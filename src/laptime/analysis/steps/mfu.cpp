#include "laptime/analysis/steps/mfu.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

/// Sets the rate from the FLOPs of a step, if the user gave those or the log has no rate.
void derive_tflops(StepStatistics& stats, const LoggedConfig& given) {
  const std::optional<double> per_step = stats.log.setting.tflops_per_step;
  const bool has_step_time = stats.timed && stats.step > 0ns && !stats.stage;
  if (!per_step || !has_step_time) return;
  if (stats.tflops && !given.tflops_per_step) return;
  stats.tflops = *per_step * to_double(1s) / to_double(stats.step);
  stats.mfu.reset();
}

/// A trace knows its own device's peaks, unless the user names another device.
std::optional<DeviceSpec> device_for_mfu(const StepLog& log, const LoggedConfig& given,
                                         const DeviceTable& devices) {
  if (log.format == kTraceSteps && given.device.empty()) return log.traced_device;
  return devices.find(log.setting.device);
}

}  // namespace

void add_mfu(StepStatistics& stats, const LoggedConfig& given, const DeviceTable& devices) {
  LoggedConfig& setting = stats.log.setting;
  derive_tflops(stats, given);
  const bool user_chose_peak = !given.device.empty() || !given.dtype.empty();
  if (stats.mfu && !user_chose_peak) return;
  if (user_chose_peak) setting.peak_tflops.reset();
  if (setting.dtype.empty()) setting.dtype = "bf16";
  setting.dtype = stated_peak_dtype(setting.dtype);
  const std::optional<DeviceSpec> device = device_for_mfu(stats.log, given, devices);
  if (device && !setting.peak_tflops) setting.peak_tflops = device->matrix_peak(setting.dtype);
  if (user_chose_peak && !setting.peak_tflops) {
    throw Error(
        fmt::format("no {} peak is known for the device '{}'; name one with --device, or add it "
                    "with --device-spec",
                    setting.dtype, setting.device));
  }
  if (device && !setting.peak_tflops) {
    stats.log.warnings.push_back(
        {"unknown-device",
         "no " + setting.dtype + " peak is known for its device, so it has no MFU"});
  }
  const double peak = setting.peak_tflops.value_or(0);
  if (!stats.tflops || !(peak > 0)) return;
  stats.peak_tflops = peak;
  stats.mfu = *stats.tflops / peak;
  if (stats.mfu > 1) {
    stats.log.warnings.push_back({"above-peak",
                                  "its rate is above the device's peak; check that the FLOPs are "
                                  "those of one device, and that steps wait for it"});
  }
}

}  // namespace laptime
