// The least work that can be launched, which gives the cost of launching.
#include "laptime/measure/bench/arrays.h"

namespace laptime::bench {
namespace {

/// No input. Output: an fp32 1.
Problem pose_dispatch(const Setting& setting) {
  const Tensor one = setting.device.tensor(DType::kFp32, {1});
  return {{{}, {one}}, {}, [=, &setting](const Call& call) {
            call();
            return exactly(download(setting.device, one)[0] == 1 ? 0 : 1);
          }};
}

}  // namespace

Operation dispatch_operation() {
  return {"dispatch", {}, {{"dispatch"}}, pose_dispatch};
}

}  // namespace laptime::bench
