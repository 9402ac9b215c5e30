#include "laptime/model/steps/log.h"

namespace laptime {

void LoggedConfig::fill_from(const LoggedConfig& other) {
  if (device.empty()) device = other.device;
  if (dtype.empty()) dtype = other.dtype;
  if (!compile) compile = other.compile;
  if (!devices) devices = other.devices;
  if (!global_batch) global_batch = other.global_batch;
  if (!tflops_per_step) tflops_per_step = other.tflops_per_step;
  if (!peak_tflops) peak_tflops = other.peak_tflops;
  if (!point_stride) point_stride = other.point_stride;
}

}  // namespace laptime
