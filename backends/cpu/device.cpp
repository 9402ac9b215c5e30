// The host's processors, as the core sees them.
#include <sys/mman.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <cstring>

#include "backends/common/kernels.h"
#include "backends/cpu/memory.h"
#include "backends/cpu/simd.h"
#include "backends/cpu/threads.h"

namespace laptime::bench {
namespace {

// A thread handles at least this many bytes, or waking it would cost more than it saves.
constexpr std::int64_t kByteGrain = 1 << 18;
constexpr std::size_t kHugePage = 2 << 20;
constexpr std::int64_t kCacheLine = 64;
// One array may take this many tenths of the free memory. The rest is for the host's references.
constexpr std::size_t kMaxTenthsOfFreeMemory = 9;
// Caches do not evict strictly in order, so emptying them takes a multiple of their size.
constexpr std::size_t kFlushSizeOverCache = 2;

class CpuDevice : public Device {
 public:
  CpuDevice(int threads, int cores) : arena(threads) {
    info = {.backend = "cpu",
            .target = simd_target(),
            .runtime = std::string("Highway, ") + simd_target(),
            .id = "cpu",
            .count = cores,
            .threads = threads};
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }

  void set_bytes(const Tensor& tensor, std::uint8_t byte) override {
    set_memory(tensor.memory.get(), tensor.bytes(), byte);
  }

  void fill(const Tensor& tensor, const Fill& fill) override {
    in_parallel(*this, tensor.count(), kChunk,
                [&, columns = tensor.columns()](std::int64_t first, std::int64_t last) {
                  std::array<float, kChunk> values{};
                  for (; first < last; first += kChunk) {
                    const std::int64_t count = std::min(kChunk, last - first);
                    for (std::int64_t i = 0; i < count; ++i) {
                      values[static_cast<std::size_t>(i)] = fill_value(fill, first + i, columns);
                    }
                    narrow(values.data(), count, tensor, first);
                  }
                });
  }

  std::uint64_t checksum(const Tensor& tensor) override {
    const auto bytes = static_cast<std::int64_t>(tensor.bytes());
    std::atomic<std::uint64_t> total = 0;
    in_parallel(*this, bytes / 8, kByteGrain, [&](std::int64_t first, std::int64_t last) {
      std::uint64_t sum = 0;
      for (std::int64_t i = first; i < last; ++i) {
        std::uint64_t word = 0;
        std::memcpy(&word, tensor.as<char>() + 8 * i, sizeof word);
        sum += checksum_term(word, i);
      }
      total += sum;
    });
    for (std::int64_t i = bytes / 8 * 8; i < bytes; ++i) {
      total += checksum_term(tensor.as<std::uint8_t>()[i], i);
    }
    return total;
  }

  void synchronise() override {}

  Kernel bind(std::string_view name, const Operands& operands) override {
    return bind_named(*this, name, operands);
  }

  TimerReading time(const Launch& launch, const TimerMode& mode) override {
    if (mode.cold) empty_caches();
    const auto begun = std::chrono::steady_clock::now();
    for (int i = 0; i < mode.launches; ++i) launch();
    return {.time = std::chrono::steady_clock::now() - begun};
  }

  tbb::task_arena arena;

 protected:
  /// Linux grants memory that it does not have, and later kills the process for using it. So this
  /// checks what is free, and touches the memory at once.
  std::shared_ptr<void> allocate(std::size_t bytes) override {
    const bool is_large = bytes >= kHugePage;
    void* memory = nullptr;
    if (is_large && bytes > free_memory_bytes() / 10 * kMaxTenthsOfFreeMemory) return nullptr;
    if (::posix_memalign(&memory, is_large ? kHugePage : kCacheLine, bytes) != 0) return nullptr;
    if (is_large) ::madvise(memory, bytes, MADV_HUGEPAGE);
    set_memory(memory, bytes, 0);
    return {memory, std::free};
  }

 private:
  void set_memory(void* memory, std::size_t bytes, std::uint8_t byte) {
    in_parallel(*this, static_cast<std::int64_t>(bytes), kByteGrain,
                [&](std::int64_t first, std::int64_t last) {
                  std::memset(static_cast<char*>(memory) + first, byte,
                              static_cast<std::size_t>(last - first));
                });
  }

  void empty_caches() {
    if (!filler_) {
      filler_bytes_ = kFlushSizeOverCache * cache_bytes();
      filler_ = allocate(filler_bytes_);
      if (!filler_) throw OutOfMemory("no room for the array that empties the caches");
    }
    in_parallel(*this, static_cast<std::int64_t>(filler_bytes_) / kCacheLine, 1,
                [&](std::int64_t first, std::int64_t last) {
                  const volatile char* lines = static_cast<char*>(filler_.get());
                  for (std::int64_t line = first; line < last; ++line) {
                    static_cast<void>(lines[kCacheLine * line] + 0);
                  }
                });
  }

  std::shared_ptr<void> filler_;
  std::size_t filler_bytes_ = 0;
};

}  // namespace

void in_parallel(Device& device, std::int64_t count, std::int64_t grain, const RangeWork& work) {
  const std::int64_t parts = std::min<std::int64_t>(count / grain, device.info.threads.value_or(1));
  if (parts <= 1) {
    work(0, count);
    return;
  }
  static_cast<CpuDevice&>(device).arena.execute([&] {
    tbb::parallel_for(
        std::int64_t{0}, parts,
        [&](std::int64_t part) { work(count * part / parts, count * (part + 1) / parts); },
        tbb::static_partitioner());
  });
}

Kernel bind_copy(Device& device, const Operands& operands) {
  return {[&device, from = operands.inputs.at(0), to = operands.outputs.at(0)] {
            in_parallel(device, static_cast<std::int64_t>(from.bytes()), kByteGrain,
                        [&](std::int64_t first, std::int64_t last) {
                          std::memcpy(to.as<char>() + first, from.as<char>() + first,
                                      static_cast<std::size_t>(last - first));
                        });
          },
          "memcpy on each thread"};
}

Kernel bind_dispatch(Device& device, const Operands& operands) {
  return {[&device, place = operands.outputs.at(0)] {
            in_parallel(device, device.info.threads.value_or(1), 1,
                        [&](std::int64_t first, std::int64_t /*last*/) {
                          if (first == 0) *place.as<float>() = 1;
                        });
          },
          "an empty task for each thread"};
}

LAPTIME_EXPORT int laptime_interface() {
  return kInterfaceVersion;
}

LAPTIME_EXPORT void laptime_open(const DeviceRequest& request, std::unique_ptr<Device>& device) {
  const int cores = tbb::info::default_concurrency();
  device = std::make_unique<CpuDevice>(std::min(request.threads.value_or(cores), cores), cores);
}

}  // namespace laptime::bench
