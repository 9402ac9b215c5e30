#include "backends/gpu/runtime.h"
#include "backends/gpu/stopwatch.h"
#include "backends/gpu/stream_barrier.h"

namespace laptime::bench {
namespace {

// Caches do not evict strictly in order, so emptying one takes a multiple of its size.
constexpr std::size_t kFlushSizeOverCache = 3;
// The clock's rate is counted over this long, which is ten ticks of the slowest timer.
constexpr std::int64_t kClockWindowNs = 10'000;
// The hold ends after this many launches, or the queue might fill while it is held.
constexpr int kHeldLaunches = 2;

/// Flags and figures in memory that both the host and the device see.
struct Signals {
  int released;
  int gave_up;
  std::int64_t cycles;
  std::int64_t nanoseconds;
};

__global__ void hold_queue(volatile Signals* signals, std::int64_t max_cycles) {
  const std::int64_t begun = clock64();
  while (signals->released == 0) {
    if (clock64() - begun > max_cycles) {
      signals->gave_up = 1;
      return;
    }
  }
}

/// Counts cycles from one tick of the constant timer to another, since it may tick only every
/// microsecond.
__global__ void read_clock(volatile Signals* signals) {
  const auto tick_after = [](std::int64_t time) {
    std::int64_t now = nanoseconds_now();
    while (kKnowsClock && now <= time) now = nanoseconds_now();
    return now;
  };
  const std::int64_t begun = tick_after(nanoseconds_now());
  const std::int64_t cycles = clock64();
  const std::int64_t ended = tick_after(begun + kClockWindowNs);
  signals->cycles = clock64() - cycles;
  signals->nanoseconds = ended - begun;
}

/// Empties the cache by reading, which leaves it clean. Writing would leave its write-back to the
/// next kernel.
__global__ void read_through(uint4* zeros, std::int64_t count) {
  unsigned seen = 0;
  for (std::int64_t i = first_index(); i < count; i += index_stride()) {
    const uint4 words = zeros[i];
    seen |= words.x | words.y | words.z | words.w;
  }
  if (seen != 0) zeros->x = seen;
}

/// Ends the hold, at the latest when it goes out of scope, so that an exception leaves no stream
/// blocked.
class Release {
 public:
  explicit Release(volatile Signals* signals) : signals_(signals) {}
  Release(const Release&) = delete;
  Release& operator=(const Release&) = delete;
  ~Release() { now(); }

  void now() { signals_->released = 1; }

 private:
  volatile Signals* signals_;
};

Nanos host_now() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

void wait_for_device() {
  check(GPU(DeviceSynchronize)(), "a kernel failed");
}

}  // namespace

struct Stopwatch::State {
  ~State() {
    if (begun != nullptr) static_cast<void>(GPU(EventDestroy)(begun));
    if (ended != nullptr) static_cast<void>(GPU(EventDestroy)(ended));
    static_cast<void>(GPU(Free)(zeros));
    static_cast<void>(free_mapped(signals));
  }

  void* zeros = nullptr;
  void* signals = nullptr;
  GPU(Event_t) begun = nullptr;
  GPU(Event_t) ended = nullptr;
  StreamBarrier streams;
  std::int64_t vectors = 0;
  double clock_hz = 0;
};

Stopwatch::Stopwatch(std::size_t cache_bytes, double clock_hz) : state_(std::make_unique<State>()) {
  const std::size_t bytes = kFlushSizeOverCache * cache_bytes;
  state_->vectors = static_cast<std::int64_t>(bytes / sizeof(uint4));
  state_->clock_hz = clock_hz;
  check(GPU(Malloc)(&state_->zeros, bytes), "cannot allocate");
  check(GPU(Memset)(state_->zeros, 0, bytes), "cannot set memory");
  check(allocate_mapped(&state_->signals, sizeof(Signals)), "cannot map memory");
  check(GPU(EventCreate)(&state_->begun), "cannot make an event");
  check(GPU(EventCreate)(&state_->ended), "cannot make an event");
  // A kernel's first launch loads it, and that would wait for a queue that is held.
  time([] {}, {});
}

Stopwatch::~Stopwatch() = default;

bool Stopwatch::times_all_streams() const {
  return state_->streams.is_supported();
}

TimerReading Stopwatch::time(const Launch& launch, const TimerMode& mode) {
  volatile auto* signals = static_cast<Signals*>(state_->signals);
  if (mode.cold) {
    start(read_through, blocks_for(state_->vectors, 4 * kThreads), kThreads,
          static_cast<uint4*>(state_->zeros), state_->vectors);
  }
  wait_for_device();
  signals->released = 0;
  signals->gave_up = 0;
  Release release(signals);
  if (mode.hold) {
    start(hold_queue, 1, 1, signals,
          static_cast<std::int64_t>(to_double(*mode.hold) * 1e-9 * state_->clock_hz));
  }
  if (!mode.by_host) check(GPU(EventRecord)(state_->begun, nullptr), "cannot record an event");
  // Other streams are held too, or their work would be done before the timer starts.
  if (mode.hold && !mode.by_host) state_->streams.fork(state_->begun);
  const Nanos begun = host_now();
  for (int i = 0; i < mode.launches; ++i) {
    if (i == kHeldLaunches) release.now();
    launch();
  }
  TimerReading reading{.dispatch = host_now() - begun};
  if (mode.by_host) {
    wait_for_device();
    reading.time = host_now() - begun;
    return reading;
  }
  state_->streams.join();
  check(GPU(EventRecord)(state_->ended, nullptr), "cannot record an event");
  if (kKnowsClock) start(read_clock, 1, 1, signals);
  release.now();
  check(GPU(EventSynchronize)(state_->ended), "a kernel failed");
  const Nanos ended = host_now();
  wait_for_device();
  reading.spill = host_now() - ended;
  float milliseconds = 0;
  check(GPU(EventElapsedTime)(&milliseconds, state_->begun, state_->ended), "cannot read an event");
  reading.time = to_nanos(milliseconds * 1e6);
  reading.hold_timed_out = signals->gave_up != 0;
  if (kKnowsClock) {
    reading.clock_hz =
        1e9 * static_cast<double>(signals->cycles) / static_cast<double>(signals->nanoseconds);
  }
  return reading;
}

}  // namespace laptime::bench
