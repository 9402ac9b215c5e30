#include "laptime/analysis/steps/mfu.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

/// A device's peak is the same for each kind of fp8, or of fp4.
std::string dtype_of_peak(std::string_view stated) {
  const std::string name = stated.empty() ? "bf16" : stated_dtype(stated);
  std::string_view bits = name;
  return consume(bits, "float") ? fmt::format("fp{}", bits.substr(0, bits.find('_'))) : name;
}

}  // namespace

void add_mfu(StepStatistics& stats, const LogSetting& given, const DeviceTable& devices) {
  LogSetting& setting = stats.log.setting;
  if (setting.tflops_per_step && (given.tflops_per_step || !stats.tflops) && stats.timed &&
      stats.step > 0ns && !stats.stage) {
    stats.tflops = *setting.tflops_per_step * to_double(1s) / to_double(stats.step);
    stats.mfu.reset();
  }
  const bool asked = !given.device.empty() || !given.dtype.empty();
  if (stats.mfu && !asked) return;
  if (asked) setting.peak_tflops.reset();
  setting.dtype = dtype_of_peak(setting.dtype);
  const bool by_name = stats.log.format != kTraceSteps || !given.device.empty();
  const std::optional<DeviceSpec> device =
      by_name ? devices.find(setting.device) : stats.log.traced_device;
  if (device && !setting.peak_tflops) setting.peak_tflops = device->matrix_peak(setting.dtype);
  if (asked && !setting.peak_tflops) {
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
  if (!stats.tflops || !(setting.peak_tflops > 0)) return;
  stats.peak_tflops = setting.peak_tflops;
  stats.mfu = *stats.tflops / *stats.peak_tflops;
  if (stats.mfu > 1) {
    stats.log.warnings.push_back({"above-peak",
                                  "its rate is above the device's peak; check that the FLOPs are "
                                  "those of one device, and that steps wait for it"});
  }
}

}  // namespace laptime
