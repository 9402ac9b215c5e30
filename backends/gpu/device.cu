// A GPU of either vendor, as the core sees it.
#include "backends/common/kernels.h"
#include "backends/gpu/collectives.h"
#include "backends/gpu/runtime.h"
#include "backends/gpu/stopwatch.h"
#include "target_check.h"

namespace laptime::bench {
namespace {

template <typename T>
__global__ void fill_elements(T* elements, std::int64_t count, std::int64_t columns, Fill fill) {
  for (std::int64_t i = first_index(); i < count; i += index_stride()) {
    store(elements[i], fill_value(fill, i, columns));
  }
}

__global__ void add_checksum(const std::uint64_t* words, std::int64_t bytes,
                             unsigned long long* total) {
  std::uint64_t sum = 0;
  for (std::int64_t i = first_index(); i < bytes / 8; i += index_stride()) {
    sum += checksum_term(words[i], i);
  }
  if (first_index() < bytes % 8) {
    const std::int64_t place = bytes - 1 - first_index();
    sum += checksum_term(reinterpret_cast<const std::uint8_t*>(words)[place], place);
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

__global__ void write_one(float* place) {
  *place = 1;
}

DeviceInfo choose_gpu(const DeviceRequest& request, Properties& properties) {
  check_targets_before_runtime();
  DeviceInfo info{.backend = kBackend, .runtime = runtime_name(), .count = 0};
  if (const auto status = GPU(GetDeviceCount)(&info.count);
      status != GPU(Success) || info.count == 0) {
    static_cast<void>(GPU(GetLastError)());
    throw Blocked(info.runtime + " finds no GPU: " + GPU(GetErrorString)(status));
  }
  info.index = request.wraps ? request.index % info.count : request.index;
  if (info.index >= info.count) {
    throw Blocked("there is no GPU " + std::to_string(info.index) + "; " + info.runtime +
                  " finds " + std::to_string(info.count));
  }
  int khz = 0;
  char bus[32] = {};
  check(GPU(SetDevice)(info.index), "cannot use the GPU");
  check(GPU(GetDeviceProperties)(&properties, info.index), "cannot describe the GPU");
  check(clock_khz(&khz, info.index), "cannot describe the GPU");
  check(GPU(DeviceGetPCIBusId)(bus, sizeof bus, info.index), "cannot describe the GPU");
  info.name = properties.name;
  info.target = target_of(properties);
  info.id = bus;
  info.memory_bytes = static_cast<double>(properties.totalGlobalMem);
  info.clock_hz = khz * 1e3;
  check_target(properties, reinterpret_cast<const void*>(write_one));
  return info;
}

class GpuDevice : public Device {
 public:
  explicit GpuDevice(const DeviceRequest& request) {
    Properties properties{};
    info = choose_gpu(request, properties);
    stopwatch_.emplace(last_cache_bytes(properties), *info.clock_hz);
    info.times_all_streams = stopwatch_->times_all_streams();
    total_ = GpuDevice::allocate(sizeof(std::uint64_t));
    if (!total_) throw OutOfMemory("the GPU's memory is full");
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    check(GPU(SetDevice)(info.index), "cannot use the GPU");  // The caller may be another thread.
    check(GPU(Memcpy)(to, from, bytes, GPU(MemcpyDefault)), "cannot copy");
  }

  void set_bytes(const Tensor& tensor, std::uint8_t byte) override {
    check(GPU(Memset)(tensor.memory.get(), byte, tensor.bytes()), "cannot set memory");
  }

  void fill(const Tensor& tensor, const Fill& fill) override {
    with_elements(tensor, [&](auto* elements) {
      start(fill_elements<Pointee<decltype(elements)>>, blocks_for(tensor.count(), 4 * kThreads),
            kThreads, elements, tensor.count(), tensor.columns(), fill);
    });
  }

  std::uint64_t checksum(const Tensor& tensor) override {
    const auto bytes = static_cast<std::int64_t>(tensor.bytes());
    std::uint64_t sum = 0;
    copy(total_.get(), &sum, sizeof sum);
    start(add_checksum, blocks_for(bytes, 1 << 18), kThreads, tensor.as<std::uint64_t>(), bytes,
          static_cast<unsigned long long*>(total_.get()));
    copy(&sum, total_.get(), sizeof sum);
    return sum;
  }

  void synchronise() override { check(GPU(DeviceSynchronize)(), "a kernel failed"); }

  Kernel bind(std::string_view name, const Operands& operands) override {
    return bind_named(*this, name, operands);
  }

  TimerReading time(const Launch& launch, const TimerMode& mode) override {
    return stopwatch_->time(launch, mode);
  }

  std::shared_ptr<Communicator> join(int rank, int size,
                                     const std::function<void(std::string&)>& broadcast) override {
    return join_gpus(rank, size, broadcast);
  }

 protected:
  std::shared_ptr<void> allocate(std::size_t bytes) override {
    void* memory = nullptr;
    try {
      check(GPU(Malloc)(&memory, bytes), "cannot allocate");
    } catch (const OutOfMemory&) {
      return nullptr;
    }
    return {memory, [](void* freed) { static_cast<void>(GPU(Free)(freed)); }};
  }

 private:
  std::optional<Stopwatch> stopwatch_;
  std::shared_ptr<void> total_;
};

}  // namespace

Kernel bind_copy(Device& /*device*/, const Operands& operands) {
  return {[from = operands.inputs.at(0), to = operands.outputs.at(0)] {
            check(GPU(MemcpyAsync)(to.memory.get(), from.memory.get(), from.bytes(),
                                   GPU(MemcpyDeviceToDevice), nullptr),
                  "cannot copy");
          },
          "the runtime's copy"};
}

Kernel bind_dispatch(Device& /*device*/, const Operands& operands) {
  return {[place = operands.outputs.at(0)] { start(write_one, 1, 1, place.as<float>()); },
          "a kernel of one thread"};
}

LAPTIME_EXPORT int laptime_interface() {
  return kInterfaceVersion;
}

LAPTIME_EXPORT void laptime_open(const DeviceRequest& request, std::unique_ptr<Device>& device) {
  device = std::make_unique<GpuDevice>(request);
}

}  // namespace laptime::bench
