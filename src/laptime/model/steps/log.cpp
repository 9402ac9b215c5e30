#include "laptime/model/steps/log.h"

namespace laptime {

void LogSetting::fill_from(const LogSetting& other) {
  if (device.empty()) device = other.device;
  if (dtype.empty()) dtype = other.dtype;
  if (!compile) compile = other.compile;
  for (const auto figure :
       {&LogSetting::devices, &LogSetting::global_batch, &LogSetting::tflops_per_step,
        &LogSetting::peak_tflops, &LogSetting::point_stride}) {
    if (!(this->*figure)) this->*figure = other.*figure;
  }
}

}  // namespace laptime
