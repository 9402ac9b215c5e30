#include "laptime/measure/net/loop.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#include <array>
#include <deque>
#include <mutex>
#include <span>
#include <thread>

#include "laptime/base/io/descriptor.h"
#include "laptime/measure/net/multi.h"

namespace laptime {
namespace {

// libcurl's tables and lists are made for few transfers, and slow each event among many.
constexpr std::size_t kMaxTransfersPerMulti = 128;
// The data in the epoll of the timer and of the signal for posted actions. No socket has either.
constexpr std::uint64_t kAlarm = ~std::uint64_t{0};
constexpr std::uint64_t kPosted = kAlarm - 1;
// Checking deadlines visits every transfer, so it is done less often when there are many.
constexpr Nanos kExpiryPeriod = 20ms;
constexpr Nanos kExpiryPeriodPerTransfer = 200us;
// Among many streams, waking for each event would cost more than reading it. So the loop sleeps to
// batch its reads, though never for so long that the times of events would suffer.
constexpr std::int64_t kMinStreamsToBatch = 200;
constexpr Nanos kBatchDelayPerStream = 500ns;
constexpr Nanos kMaxBatchDelay = 1ms;
// A turn returns at least this often, so that its caller notices Ctrl-C.
constexpr int kMaxWaitMs = 100;
// A burst of sending must not keep replies from being read and timed.
constexpr int kMaxTimersPerTurn = 8;
// These descriptors are left for files, and for the first loops' own.
constexpr rlim_t kReservedDescriptors = 32;
// Linux's default for fs.nr_open, above which the limit cannot be raised.
constexpr rlim_t kMaxDescriptors = 1U << 20U;

}  // namespace

struct HttpLoop::State {
  [[nodiscard]] std::int64_t transfers() const {
    std::size_t count = 0;
    for (const Multi& multi : multis) count += multi.size();
    return static_cast<std::int64_t>(count);
  }

  /// Sets the timer which, unlike epoll's own timeout, is not rounded to milliseconds.
  void set_alarm(Nanos delay) const {
    const itimerspec setting{{}, {delay / 1s, (delay % 1s).count()}};
    ::timerfd_settime(alarm.get(), 0, &setting, nullptr);
  }

  /// Sleeps while replies gather. A posted action ends the sleep, since it may be a request.
  void sleep_for(Nanos delay) const {
    if (delay <= 0ns) return;
    pollfd posts{.fd = post_signal.get(), .events = POLLIN};
    const timespec timeout{delay / 1s, (delay % 1s).count()};
    ::ppoll(&posts, 1, &timeout, nullptr);
  }

  void watch(const Descriptor& descriptor, std::uint64_t data) const {
    epoll_event event{EPOLLIN, {.u64 = data}};
    if (::epoll_ctl(epoll.get(), EPOLL_CTL_ADD, descriptor.get(), &event) != 0) {
      throw_system_error("cannot wait for a timer");
    }
  }

  /// Makes timers of the posted actions, so that a burst of them does not keep replies waiting.
  void take_posted() {
    eventfd_t count = 0;
    ::eventfd_read(post_signal.get(), &count);
    const std::scoped_lock lock(mutex);
    for (std::function<void()>& action : posted) timers.emplace(woke, std::move(action));
    posted.clear();
  }

  /// Ends a time of work or of waiting, and returns the time.
  Nanos set_waiting(bool waits) {
    const std::scoped_lock lock(mutex);
    const Nanos time = now();
    if (waits) worked += time - woke;
    if (!waits) woke = time;
    is_waiting = waits;
    return time;
  }

  std::span<epoll_event> wait() {
    const Nanos start = set_waiting(true);
    Nanos due = next_expiry;
    if (!timers.empty()) due = std::min(due, timers.begin()->first);
    for (const Multi& multi : multis) due = std::min(due, multi.due());
    if (due > start && due < armed) {
      armed = due;
      set_alarm(due - start);
    }
    if (const std::int64_t count = transfers(); count >= kMinStreamsToBatch && due > start) {
      sleep_for(std::min(due, woke + std::min(kBatchDelayPerStream * count, kMaxBatchDelay)) -
                start);
    }
    const int ready = ::epoll_wait(epoll.get(), events.data(), static_cast<int>(events.size()),
                                   due > start ? kMaxWaitMs : 0);
    set_waiting(false);
    return std::span(events).first(static_cast<std::size_t>(std::max(ready, 0)));
  }

  /// Returns the first multi that has room, which is the likeliest to hold an idle connection.
  Multi& multi_with_room() {
    for (Multi& multi : multis) {
      if (multi.size() < kMaxTransfersPerMulti) return multi;
    }
    return multis.emplace_back(epoll.get(), static_cast<std::uint32_t>(multis.size()));
  }

  HttpServer server;
  Descriptor epoll{::epoll_create1(EPOLL_CLOEXEC), "cannot wait for connections"};
  Descriptor alarm{::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
                   "cannot make a timer"};
  Descriptor post_signal{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make a timer"};
  std::deque<Multi> multis;
  std::multimap<Nanos, std::function<void()>> timers;
  std::array<epoll_event, 256> events{};
  Nanos next_expiry{};
  Nanos armed = Nanos::max();
  std::mutex mutex;  // for those below, which other threads use
  std::vector<std::function<void()>> posted;
  Nanos woke = now();
  Nanos worked{};
  bool is_waiting = false;
};

HttpLoop::HttpLoop(HttpServer server) : state_(std::make_unique<State>()) {
  state_->server = std::move(server);
  state_->watch(state_->alarm, kAlarm);
  state_->watch(state_->post_signal, kPosted);
}

HttpLoop::~HttpLoop() = default;

Nanos HttpLoop::now() {
  return loop_time();
}

void HttpLoop::send(HttpRequest request, OnReply on_reply) {
  Multi& multi = state_->multi_with_room();
  multi.add(std::make_unique<Transfer>(state_->server, std::move(request), std::move(on_reply)));
}

void HttpLoop::at(Nanos time, std::function<void()> action) {
  state_->timers.emplace(time, std::move(action));
}

void HttpLoop::turn() {
  State& state = *state_;
  for (const epoll_event& event : state.wait()) {
    const std::uint64_t data = event.data.u64;
    if (data == kAlarm) {
      state.armed = Nanos::max();
      state.set_alarm(0ns);
    } else if (data == kPosted) {
      state.take_posted();
    } else {
      state.multis[data >> 32U].act(static_cast<int>(data & 0xFFFFFFFFU), event.events);
    }
  }
  const Nanos time = now();
  const bool expires = time >= state.next_expiry;
  if (expires) {
    state.next_expiry = time + kExpiryPeriod + kExpiryPeriodPerTransfer * state.transfers();
  }
  // By index, since a reply's callback may send a request and so add a multi.
  for (std::size_t i = state.multis.size(); i-- > 0;) {
    state.multis[i].finish_due(time);
    if (expires) state.multis[i].end_expired(time);
  }
  for (int i = 0; i < kMaxTimersPerTurn; ++i) {
    if (state.timers.empty() || state.timers.begin()->first > now()) break;
    const auto timer = state.timers.extract(state.timers.begin());
    timer.mapped()();
  }
}

std::jthread HttpLoop::run_on_thread(std::function<void(const std::exception_ptr&)> on_error) {
  return std::jthread([this, on_error = std::move(on_error)](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { ::eventfd_write(state_->post_signal.get(), 1); });
    try {
      while (!stop.stop_requested()) turn();
    } catch (...) {
      on_error(std::current_exception());
    }
  });
}

std::size_t HttpLoop::transfers() const {
  return static_cast<std::size_t>(state_->transfers());
}

bool HttpLoop::idle() const {
  return state_->timers.empty() && state_->transfers() == 0;
}

void HttpLoop::clear() {
  for (Multi& multi : state_->multis) multi.clear();
  state_->take_posted();
  state_->timers.clear();
}

const HttpServer& HttpLoop::server() const {
  return state_->server;
}

void HttpLoop::post(std::function<void()> action) {
  const std::scoped_lock lock(state_->mutex);
  state_->posted.push_back(std::move(action));
  if (state_->posted.size() == 1) ::eventfd_write(state_->post_signal.get(), 1);
}

Nanos HttpLoop::work_time() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->worked + (state_->is_waiting ? 0ns : now() - state_->woke);
}

std::size_t max_connections() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{std::min(limit.rlim_max, kMaxDescriptors), limit.rlim_max};
  if (raised.rlim_cur > limit.rlim_cur && ::setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return std::max(limit.rlim_cur, kReservedDescriptors + 1) - kReservedDescriptors;
}

}  // namespace laptime
