#include "laptime/measure/load/driver.h"

#include <fmt/chrono.h>

#include <ctime>
#include <utility>

#include "laptime/measure/load/arrivals.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime {
namespace {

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
    const std::size_t wanted =
        level.concurrency ? static_cast<std::size_t>(*level.concurrency) : count;
    slots_ = std::min(wanted, most_connections());
    has_fewer_slots_ = slots_ < wanted;
  }

  LoadRound run() && {
    const Nanos cpu = cpu_time();
    result_.end = result_.start = window_start_ = HttpLoop::now();
    window_waited_ = loop_.waited();
    wake_at(result_.start);
    while (!loop_.idle() && !is_interrupted()) {
      loop_.turn();
      watch_own_load(1s);
    }
    watch_own_load(result_.busiest == 0 ? 100ms : 500ms);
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
  void watch_own_load(Nanos window) {
    const Nanos now = HttpLoop::now();
    if (now - window_start_ < window) return;
    result_.busiest =
        std::max(result_.busiest, 1 - *share(loop_.waited() - window_waited_, now - window_start_));
    window_start_ = now;
    window_waited_ = loop_.waited();
  }

  void wake_at(Nanos time) {
    if (std::exchange(awake_, true)) return;
    loop_.at(time, [this] {
      awake_ = false;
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
      return wake_at(due);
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
      result_.end = std::max(result_.end, *request.ended);
      freed_.push_back(HttpLoop::now());
      wake_at(freed_.back());
    });
    request.due = is_open ? due : request.sent;
    request.ready = is_open ? std::max(due, freed.value_or(due)) : freed.value_or(now);
    wake_at(now);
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
  std::deque<Nanos> freed_;  // when each slot that is free became so
  bool awake_ = false;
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
    loop.clear();  // whose requests refer to the driver
    throw;
  }
}

void drain(HttpLoop& loop) {
  while (!loop.idle()) loop.turn();
}

}  // namespace laptime
