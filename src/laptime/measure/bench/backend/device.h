// What a back end gives the core: memory, a queue of work, a clock, and kernels by name.
#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "laptime/base/error.h"
#include "laptime/base/time.h"
#include "laptime/measure/bench/backend/communicator.h"
#include "laptime/measure/bench/backend/random.h"

#define LAPTIME_EXPORT extern "C" __attribute__((visibility("default")))

namespace laptime::bench {

/// Hardware, a library or a kernel is missing, or cannot do what was asked.
class Blocked : public Error {
 public:
  using Error::Error;
};

/// There is a GPU, and the back end has no code for it.
class UnsupportedGpu : public Blocked {
 public:
  using Blocked::Blocked;
};

class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A field that is unknown is empty.
struct DeviceInfo {
  std::string backend;  ///< "cpu", "cuda" or "hip"
  std::string name;
  std::string target;  ///< What its kernels are compiled for: "9.0", "gfx90a", "AVX2".
  std::string runtime;
  std::string id;  ///< Unique on its host.
  int index = 0;
  int count = 1;  ///< Devices of this kind on the host. For the CPU, the cores that may be used.
  std::optional<int> threads;
  std::optional<double> memory_bytes;
  std::optional<double> clock_hz;  ///< The clock's rate when it is not throttled.
  /// Whether the device's timer covers the work of every stream. If not, only the host's clock
  /// does.
  bool times_all_streams = true;

  [[nodiscard]] bool is_cpu() const { return backend == "cpu"; }
};

/// Queues one call of an operator. It allocates nothing, and need not wait.
using Launch = std::function<void()>;

/// How a device should time some launches.
struct TimerMode {
  int launches = 1;
  bool cold = true;  ///< Empty the caches first.
  /// The device waits, for at most this long, until the work is queued. That keeps the host's time
  /// out of the device's.
  std::optional<Nanos> hold;
  bool by_host = false;  ///< Time it by the host's clock, until the whole device is idle.
};

/// What one call of `Device::time` measured.
struct TimerReading {
  Nanos time{};                    ///< For all the launches together.
  std::optional<Nanos> dispatch;   ///< The host's time to queue the work, on a GPU.
  std::optional<double> clock_hz;  ///< The clock's rate just afterwards.
  bool hold_timed_out = false;     ///< The work itself waits for the device.
  Nanos spill{};                   ///< How long other streams went on after this one.
  Nanos wall{};                    ///< The host's time for taking the reading.
};

struct Operands {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::map<std::string, double, std::less<>> numbers;  ///< Such as "top_k".
  std::uint64_t seed = 0;

  [[nodiscard]] double number(std::string_view name, double otherwise = 0) const {
    const auto found = numbers.find(name);
    return found == numbers.end() ? otherwise : found->second;
  }
};

/// A kernel that is bound to its operands, and owns its temporaries.
struct Kernel {
  Launch launch;
  std::string method;  ///< What really runs: "cuBLAS 13.0".
};

class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// Allocates a tensor, and does not fill it. Throws OutOfMemory.
  [[nodiscard]] Tensor tensor(DType dtype, Extents shape) {
    auto wanted = static_cast<double>(size_of(dtype));
    for (const std::int64_t extent : shape) {
      wanted *= static_cast<double>(std::max<std::int64_t>(extent, 0));
    }
    if (wanted + static_cast<double>(*used_) > memory_limit) refuse_memory(wanted);
    const auto bytes = static_cast<std::size_t>(wanted);
    const std::shared_ptr<void> memory = allocate(std::max<std::size_t>(bytes, 1));
    if (!memory) refuse_memory(wanted);
    *used_ += bytes;
    return {{memory.get(), [memory, used = used_, bytes](void* /*freed*/) { *used -= bytes; }},
            dtype,
            std::move(shape)};
  }
  /// Returns the bytes of the tensors that are alive.
  [[nodiscard]] std::size_t used_bytes() const { return *used_; }

  /// Copies within or between the host's memory and the device's, and waits for the copy.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void set_bytes(const Tensor& tensor, std::uint8_t byte) = 0;
  virtual void fill(const Tensor& tensor, const Fill& fill) = 0;
  [[nodiscard]] virtual std::uint64_t checksum(const Tensor& tensor) = 0;
  /// Waits for all work, and throws what went wrong in it.
  virtual void synchronise() = 0;

  /// Throws Blocked if the back end has no such kernel. No other kernel ever stands in.
  [[nodiscard]] virtual Kernel bind(std::string_view name, const Operands& operands) = 0;
  [[nodiscard]] virtual TimerReading time(const Launch& launch, const TimerMode& mode) = 0;

  /// Joins other ranks' GPUs. `broadcast` must give every rank the bytes that rank 0 gave it.
  [[nodiscard]] virtual std::shared_ptr<Communicator> join(
      int /*rank*/, int /*size*/, const std::function<void(std::string&)>& /*broadcast*/) {
    throw Blocked("the " + info.backend + " back end has no collectives of its own");
  }

  DeviceInfo info;
  double memory_limit = 0x1p60;

 protected:
  /// Returns memory that is aligned for any vector, or null if there is not enough.
  [[nodiscard]] virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;

 private:
  [[noreturn]] void refuse_memory(double wanted) const {
    const auto mib = [](double bytes) {
      return std::to_string(std::llround(std::ceil(std::min(bytes * 0x1p-20, 1e18)))) + " MiB";
    };
    throw OutOfMemory("no room for " + mib(wanted) + " beside the " +
                      mib(static_cast<double>(*used_)) + " in use");
  }

  // Python may keep a tensor for longer than its device lives.
  std::shared_ptr<std::atomic<std::size_t>> used_ = std::make_shared<std::atomic<std::size_t>>(0);
};

struct DeviceRequest {
  int index = 0;
  bool wraps = false;  ///< Take the index modulo the count, as a rank does.
  std::optional<int> threads;
};

/// A back end exports this as `laptime_open`. It throws Blocked if there is no such device.
using OpenDevice = void(const DeviceRequest& request, std::unique_ptr<Device>& device);

/// A back end exports this as `laptime_interface`. Raise it with any change to the layout or the
/// meaning of a type in this folder.
constexpr int kInterfaceVersion = 2;

}  // namespace laptime::bench
