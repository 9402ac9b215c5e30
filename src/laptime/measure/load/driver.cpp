#include "laptime/measure/load/driver.h"

#include <fmt/chrono.h>

#include <ctime>
#include <utility>

#include "laptime/measure/load/arrivals.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime {
namespace {

// The client's busy share is taken over windows of this length, so that a short overload shows.
constexpr Nanos kBusyWindow = 1s;
// The last window is incomplete, and counts only if it is long enough to mean something. A round
// without any whole window has no other figure, so less is asked of it.
constexpr Nanos kMinLastWindow = 500ms;
constexpr Nanos kMinOnlyWindow = 100ms;

Nanos cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * 1s + Nanos(time.tv_nsec);
}

class Driver {
 public:
  Driver(HttpLoop& loop, Protocol& protocol, const LoadPlan& plan, std::size_t round,
         LoadLevel level, std::size_t count)
      : loop_(loop),
        protocol_(protocol),
        round_(round),
        count_(count),
        result_{level, fmt::format("{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)))} {
    if (level.rate != kNoLimit) {
      arrivals_ =
          arrival_times(count, level.rate, plan.burstiness, plan.ramp, plan.seed_or_default());
    }
    // Without a count, an open loop has just as many arrivals as fit.
    if (round > 0 && (plan.count || arrivals_.empty())) duration_ = plan.duration;
    std::size_t wanted = count;
    if (level.concurrency) wanted = static_cast<std::size_t>(*level.concurrency);
    slots_ = std::min(wanted, max_connections());
    has_fewer_slots_ = slots_ < wanted;
  }

  LoadRound run() && {
    const Nanos cpu = cpu_time();
    result_.end = result_.start = window_start_ = HttpLoop::now();
    window_waited_ = loop_.waited();
    schedule_send(result_.start);
    while (!loop_.idle() && !is_interrupted()) {
      loop_.turn();
      sample_busy_share(kBusyWindow);
    }
    sample_busy_share(result_.peak_busy_share == 0 ? kMinOnlyWindow : kMinLastWindow);
    result_.cpu = cpu_time() - cpu;
    if (is_interrupted()) {
      result_.interrupted = true;
      result_.end = HttpLoop::now();
      const auto due = static_cast<std::size_t>(
          std::ranges::upper_bound(arrivals_, result_.end - result_.start) - arrivals_.begin());
      result_.unsent = due - std::min(due, result_.requests.size());
      loop_.clear();
    }
    return std::move(result_);
  }

 private:
  /// Ends the current window, if it has lasted `window`, and records how busy the client was in it.
  void sample_busy_share(Nanos window) {
    const Nanos now = HttpLoop::now();
    if (now - window_start_ < window) return;
    const double idle = share(loop_.waited() - window_waited_, now - window_start_).value();
    result_.peak_busy_share = std::max(result_.peak_busy_share, 1 - idle);
    window_start_ = now;
    window_waited_ = loop_.waited();
  }

  /// Schedules `send_next`, unless it is scheduled already.
  void schedule_send(Nanos time) {
    if (std::exchange(send_scheduled_, true)) return;
    loop_.at(time, [this] {
      send_scheduled_ = false;
      send_next();
    });
  }

  void send_next() {
    const std::size_t index = result_.requests.size();
    const Nanos now = HttpLoop::now();
    const bool is_open = !arrivals_.empty();
    if (index == count_) return;
    const Nanos due = is_open ? result_.start + arrivals_[index] : now;
    // What was due in time is still sent, however late: leaving it out would hide a stall.
    if (duration_ && index > 0 && due - result_.start > *duration_) return;
    if (due > now) {
      protocol_.prepare({round_, index});
      schedule_send(due);
      return;
    }
    if (index >= slots_ && freed_.empty()) {
      result_.out_of_connections = has_fewer_slots_;
      return;
    }
    std::optional<Nanos> freed;
    if (index >= slots_) {
      freed = freed_.front();
      freed_.pop_front();
    }
    Measurement& request = result_.requests.emplace_back();
    protocol_.start({round_, index}, request, [this, &request] {
      result_.end = std::max(result_.end, request.ended.value());
      freed_.push_back(HttpLoop::now());
      schedule_send(freed_.back());
    });
    if (is_open) {
      request.due = due;
      request.ready = std::max(due, freed.value_or(due));
    } else {
      request.due = request.sent;
      request.ready = freed.value_or(now);
    }
    schedule_send(now);
  }

  HttpLoop& loop_;
  Protocol& protocol_;
  std::size_t round_;
  std::size_t count_;
  LoadRound result_;
  std::vector<Nanos> arrivals_;
  std::optional<Nanos> duration_;
  std::size_t slots_ = 0;
  bool has_fewer_slots_ = false;
  std::deque<Nanos> freed_;  // when each free slot was freed
  bool send_scheduled_ = false;
  Nanos window_start_{};
  Nanos window_waited_{};
};

}  // namespace

LoadRound drive(HttpLoop& loop, Protocol& protocol, const LoadPlan& plan, std::size_t round,
                LoadLevel level, std::size_t count) {
  try {
    LoadRound result = Driver(loop, protocol, plan, round, level, count).run();
    protocol.abandon();
    drain(loop);
    return result;
  } catch (...) {
    loop.clear();  // Its requests refer to the driver, which is gone.
    throw;
  }
}

void drain(HttpLoop& loop) {
  while (!loop.idle()) loop.turn();
}

}  // namespace laptime
