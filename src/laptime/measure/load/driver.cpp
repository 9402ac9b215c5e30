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
// So many requests are written before they are due, since a burst leaves no time for that...
constexpr std::size_t kMaxPreparedAhead = 64;
// ...but none just before an arrival, since a prompt of 200,000 tokens takes most of this time.
constexpr Nanos kMinTimeToPrepare = 10ms;

Nanos cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * 1s + Nanos(time.tv_nsec);
}

class Driver {
 public:
  Driver(HttpThreads& threads, Protocol& protocol, const LoadPlan& plan, std::size_t round,
         LoadLevel level, std::size_t count)
      : threads_(threads),
        protocol_(protocol),
        round_(round),
        count_(count),
        result_{level, fmt::format("{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)))} {
    if (level.rate != kNoLimit) arrivals_ = arrival_times(plan, level.rate, count);
    if (round > 0) duration_ = plan.duration;
    // Without a count, an open loop has just as many arrivals as fit.
    if (duration_ && plan.count && !arrivals_.empty()) {
      count_ = std::max<std::size_t>(arrivals_by(*duration_), 1);
    }
    std::size_t wanted = count;
    if (level.concurrency) wanted = static_cast<std::size_t>(*level.concurrency);
    slots_ = std::min(wanted, threads.max_transfers());
    has_fewer_slots_ = slots_ < wanted;
  }

  LoadRound run() && {
    const Nanos cpu = cpu_time();
    while (is_open() && can_prepare()) protocol_.prepare({round_, prepared_++});
    result_.end = result_.start = window_start_ = HttpLoop::now();
    work_before_window_ = threads_.work_times();
    schedule_arrival(result_.start);
    while (!threads_.idle() && !is_interrupted()) {
      threads_.turn();
      sample_busy_share(kBusyWindow);
    }
    sample_busy_share(result_.peak_busy_share == 0 ? kMinOnlyWindow : kMinLastWindow);
    result_.cpu = cpu_time() - cpu;
    result_.threads = threads_.work_times().size();
    if (is_interrupted()) {
      threads_.clear();
      result_.interrupted = true;
      result_.end = HttpLoop::now();
      const std::size_t due = std::min(arrivals_by(result_.end - result_.start), count_);
      result_.unsent = due - std::min(due, result_.conversations);
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_open() const { return !arrivals_.empty(); }
  [[nodiscard]] bool is_over(Nanos time) const {
    return duration_ && time - result_.start > *duration_;
  }
  [[nodiscard]] std::size_t arrivals_by(Nanos time) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(arrivals_, time) - arrivals_.begin());
  }
  [[nodiscard]] bool can_prepare() const {
    return prepared_ < std::min(count_, result_.conversations + kMaxPreparedAhead);
  }

  /// Ends the current window, if it has lasted `window`, and records how busy the client was in it.
  void sample_busy_share(Nanos window) {
    const Nanos now = HttpLoop::now();
    if (now - window_start_ < window) return;
    const std::vector<Nanos> work = threads_.work_times();
    work_before_window_.resize(work.size());
    for (std::size_t i = 0; i < work.size(); ++i) {
      const double busy = share(work[i] - work_before_window_[i], now - window_start_).value();
      result_.peak_busy_share = std::clamp(busy, result_.peak_busy_share, 1.0);
    }
    window_start_ = now;
    work_before_window_ = work;
  }

  /// Schedules `begin_next`, unless it is scheduled already.
  void schedule_arrival(Nanos time) {
    if (std::exchange(arrival_scheduled_, true)) return;
    threads_.home().at(time, [this] {
      arrival_scheduled_ = false;
      begin_next();
    });
  }

  /// Uses the time until the next conversation is `due`.
  void prepare_until(Nanos due, Nanos now) {
    const bool is_next = prepared_ == result_.conversations;
    if (can_prepare() && (is_next || due - now > kMinTimeToPrepare)) {
      protocol_.prepare({round_, prepared_++});
      schedule_arrival(now);
    } else {
      schedule_arrival(due);
    }
  }

  void begin_next() {
    const std::size_t index = result_.conversations;
    const Nanos now = HttpLoop::now();
    // What was due in time is still sent, however late: leaving it out would hide a stall.
    if (index == count_ || (!is_open() && index > 0 && is_over(now))) return;
    const Nanos due = is_open() ? result_.start + arrivals_[index] : now;
    if (due > now) {
      prepare_until(due, now);
      return;
    }
    Nanos ready = due;
    if (index >= slots_) {
      if (freed_.empty()) {
        result_.out_of_connections = has_fewer_slots_;
        return;
      }
      ready = is_open() ? std::max(due, freed_.front()) : freed_.front();
      freed_.pop_front();
    }
    prepared_ = std::max(prepared_, ++result_.conversations);
    send({round_, index}, due, ready);
    schedule_arrival(now);
  }

  void send(RequestId id, Nanos due, Nanos ready) {
    Measurement& request = result_.requests.emplace_back(
        Measurement{.due = due, .ready = ready, .conversation = id.index, .turn = id.turn});
    protocol_.start(id, request, [this, &request] { on_reply(request); });
  }

  void on_reply(Measurement& request) {
    const Nanos now = HttpLoop::now();
    if (!is_open()) request.due = request.sent;
    result_.end = std::max(result_.end, request.ended.value());
    if (!request.succeeded() || !request.think_time) {
      free_slot();
      return;
    }
    const Nanos due = now + *request.think_time;
    if (!is_over(due)) {
      const RequestId next{round_, request.conversation, request.turn + 1};
      threads_.home().at(due, [this, next, due] { send(next, due, due); });
    } else if (is_open()) {
      // The user thinks until the round is over. Only then may one who arrived in time go on.
      threads_.home().at(result_.start + duration_.value(), [this] { free_slot(); });
    }
  }

  void free_slot() {
    freed_.push_back(HttpLoop::now());
    schedule_arrival(freed_.back());
  }

  HttpThreads& threads_;
  Protocol& protocol_;
  std::size_t round_;
  std::size_t count_;
  LoadRound result_;
  std::vector<Nanos> arrivals_;
  std::optional<Nanos> duration_;
  std::size_t slots_ = 0;
  bool has_fewer_slots_ = false;
  std::deque<Nanos> freed_;  // when each free slot was freed
  std::size_t prepared_ = 0;
  bool arrival_scheduled_ = false;
  Nanos window_start_{};
  std::vector<Nanos> work_before_window_;
};

}  // namespace

LoadRound drive(HttpThreads& threads, Protocol& protocol, const LoadPlan& plan, std::size_t round,
                LoadLevel level, std::size_t count) {
  Driver driver(threads, protocol, plan, round, level, count);
  try {
    LoadRound result = std::move(driver).run();
    protocol.abandon();
    while (!threads.idle()) threads.turn();
    return result;
  } catch (...) {
    threads.clear();  // Their requests refer to the driver.
    throw;
  }
}

}  // namespace laptime
