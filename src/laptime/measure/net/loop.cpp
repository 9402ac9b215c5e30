#include "laptime/measure/net/loop.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#include <array>
#include <deque>
#include <span>
#include <thread>

#include "laptime/base/io/descriptor.h"
#include "laptime/measure/net/multi.h"

namespace laptime {
namespace {

// libcurl's tables and lists are made for few transfers, and slow each event among many.
constexpr std::size_t kMostInMulti = 128;
constexpr std::uint64_t kAlarm = ~std::uint64_t{0};
constexpr Nanos kExpiryPeriod = 20ms;
constexpr Nanos kExpiryPeriodEach = 200us;
// Waking for each event would cost more than reading it, so among many streams reads are gathered.
constexpr std::int64_t kManyStreams = 200;
constexpr Nanos kGatheringEach = 500ns;
constexpr Nanos kLongestGathering = 1ms;
// So that a burst of sending does not keep replies from being read and timed.
constexpr int kMostTimersInTurn = 8;

}  // namespace

struct HttpLoop::State {
  [[nodiscard]] std::int64_t transfers() const {
    std::size_t count = 0;
    for (const Multi& multi : multis) count += multi.size();
    return static_cast<std::int64_t>(count);
  }

  /// Unlike epoll's own timeout, it is not rounded to milliseconds.
  void set_alarm(Nanos delay) const {
    const itimerspec setting{{}, {delay / 1s, (delay % 1s).count()}};
    ::timerfd_settime(alarm.get(), 0, &setting, nullptr);
  }

  std::span<epoll_event> wait() {
    const Nanos start = now();
    Nanos due = std::min(next_expiry, timers.empty() ? Nanos::max() : timers.begin()->first);
    for (const Multi& multi : multis) due = std::min(due, multi.due());
    if (due > start && due < armed) set_alarm((armed = due) - start);
    if (const std::int64_t count = transfers(); count >= kManyStreams && due > start) {
      std::this_thread::sleep_for(
          std::min(due, woke + std::min(kGatheringEach * count, kLongestGathering)) - start);
    }
    const int ready = ::epoll_wait(epoll.get(), events.data(), static_cast<int>(events.size()),
                                   due > start ? 100 : 0);
    woke = now();
    waited += woke - start;
    return std::span(events).first(static_cast<std::size_t>(std::max(ready, 0)));
  }

  HttpServer server;
  Descriptor epoll{::epoll_create1(EPOLL_CLOEXEC), "cannot wait for connections"};
  Descriptor alarm{::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
                   "cannot make a timer"};
  std::deque<Multi> multis;
  std::multimap<Nanos, std::function<void()>> timers;
  std::array<epoll_event, 256> events{};
  Nanos next_expiry{};
  Nanos armed = Nanos::max();
  Nanos woke{};
  Nanos waited{};
};

HttpLoop::HttpLoop(HttpServer server) : state_(std::make_unique<State>()) {
  state_->server = std::move(server);
  epoll_event event{EPOLLIN, {.u64 = kAlarm}};
  if (::epoll_ctl(state_->epoll.get(), EPOLL_CTL_ADD, state_->alarm.get(), &event) != 0) {
    throw_system_error("cannot wait for a timer");
  }
}

HttpLoop::~HttpLoop() = default;

Nanos HttpLoop::now() {
  return loop_time();
}

void HttpLoop::send(HttpRequest request, OnReply on_reply) {
  std::deque<Multi>& multis = state_->multis;
  // The first that has room, which is the likeliest to hold an idle connection.
  const auto found =
      std::ranges::find_if(multis, [](const Multi& multi) { return multi.size() < kMostInMulti; });
  Multi& multi =
      found == multis.end()
          ? multis.emplace_back(state_->epoll.get(), static_cast<std::uint32_t>(multis.size()))
          : *found;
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
    } else {
      state.multis[data >> 32U].act(static_cast<int>(data & 0xFFFFFFFFU), event.events);
    }
  }
  const Nanos time = now();
  const bool expires = time >= state.next_expiry;
  if (expires) state.next_expiry = time + kExpiryPeriod + kExpiryPeriodEach * state.transfers();
  for (std::size_t i = state.multis.size(); i-- > 0;) {  // by position, since they may grow
    state.multis[i].settle(time);
    if (expires) state.multis[i].end_expired(time);
  }
  for (int i = 0;
       i < kMostTimersInTurn && !state.timers.empty() && state.timers.begin()->first <= now();
       ++i) {
    state.timers.extract(state.timers.begin()).mapped()();
  }
}

bool HttpLoop::idle() const {
  return state_->timers.empty() && state_->transfers() == 0;
}

void HttpLoop::clear() {
  for (Multi& multi : state_->multis) multi.clear();
  state_->timers.clear();
}

Nanos HttpLoop::waited() const {
  return state_->waited;
}

std::size_t most_connections() {
  constexpr rlim_t kSpare = 32;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{std::min<rlim_t>(limit.rlim_max, 1U << 20U), limit.rlim_max};
  if (raised.rlim_cur > limit.rlim_cur && ::setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return std::max(limit.rlim_cur, kSpare + 1) - kSpare;
}

}  // namespace laptime
