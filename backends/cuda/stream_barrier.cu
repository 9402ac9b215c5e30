// A barrier of all streams, from the events of a whole context. Drivers have them from CUDA 12.5.
#include <cuda.h>

#include "backends/common/library.h"
#include "backends/gpu/runtime.h"
#include "backends/gpu/stream_barrier.h"

namespace laptime::bench {
namespace {

/// Declared here, so that an older toolkit can build for a newer driver.
using ContextEventCall = CUresult(CUcontext context, CUevent event);

void check_driver(CUresult status, const char* action) {
  if (status == CUDA_SUCCESS) return;
  throw Error(std::string(action) + ": the driver gave status " + std::to_string(status));
}

}  // namespace

struct StreamBarrier::State {
  ~State() { static_cast<void>(cudaEventDestroy(all_work)); }

  ContextEventCall* record = nullptr;
  ContextEventCall* wait = nullptr;
  CUcontext context = nullptr;  // the primary one, which PyTorch, Triton and JAX use too
  cudaEvent_t all_work = nullptr;
};

StreamBarrier::StreamBarrier() {
  const Library driver("NVIDIA's driver", {"libcuda.so.1"});
  auto* const record = driver.find<ContextEventCall>("cuCtxRecordEvent");
  auto* const wait = driver.find<ContextEventCall>("cuCtxWaitEvent");
  if (record == nullptr || wait == nullptr) return;
  auto state = std::make_unique<State>();
  state->record = record;
  state->wait = wait;
  check(cudaEventCreateWithFlags(&state->all_work, cudaEventDisableTiming), "cannot make an event");
  check_driver(driver.get<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent")(&state->context),
               "cannot find the GPU's context");
  if (record(state->context, state->all_work) == CUDA_SUCCESS) state_ = std::move(state);
}

StreamBarrier::~StreamBarrier() = default;

void StreamBarrier::fork(cudaEvent_t event) {
  if (!state_) return;
  check_driver(state_->wait(state_->context, event), "cannot hold the GPU's streams");
}

void StreamBarrier::join() {
  if (!state_) return;
  check_driver(state_->record(state_->context, state_->all_work), "cannot join the GPU's streams");
  // Timing that event itself would add microseconds for each hundred idle streams.
  check(cudaStreamWaitEvent(nullptr, state_->all_work), "cannot join the GPU's streams");
}

}  // namespace laptime::bench
