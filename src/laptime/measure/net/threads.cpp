#include "laptime/measure/net/threads.h"

#include <tbb/info.h>

#include <algorithm>
#include <numeric>

namespace laptime {
namespace {

// A thread reads about 100,000 events a second, so it has time to spare for this many streams at
// 100 tokens a second each.
constexpr std::size_t kMaxTransfersPerThread = 512;
// Faster streams show in the share of a short window for which the threads were at work.
constexpr double kMaxBusyShare = 0.5;
constexpr Nanos kLoadWindow = 100ms;

// No one server sends as many events as this many threads can read.
constexpr int kMaxAutomaticThreads = 16;
constexpr std::size_t kDescriptorsPerLoop = 3;

std::size_t max_automatic_threads() {
  return static_cast<std::size_t>(std::min(tbb::info::default_concurrency(), kMaxAutomaticThreads));
}

}  // namespace

HttpThreads::HttpThreads(HttpLoop& home, std::optional<int> count)
    : home_(home),
      min_threads_(static_cast<std::size_t>(count.value_or(1))),
      max_threads_(count ? min_threads_ : max_automatic_threads()) {}

void HttpThreads::add_helper() {
  Helper& helper = helpers_.emplace_back(home_.server());
  helper.thread = helper.loop.run_on_thread([this](const std::exception_ptr& error) {
    home_.post([error] { std::rethrow_exception(error); });
  });
}

void HttpThreads::send(HttpRequest request, OnReply on_reply) {
  while (helpers_.size() + 1 < min_threads_) add_helper();
  auto helper = std::ranges::min_element(helpers_, {}, &Helper::transfers);
  std::size_t fewest = home_.transfers();
  if (helper != helpers_.end()) fewest = std::min(fewest, helper->transfers);
  if (fewest >= kMaxTransfersPerThread && helpers_.size() + 1 < max_threads_) {
    add_helper();
    helper = helpers_.end() - 1;
  }
  if (helper == helpers_.end() || home_.transfers() < helper->transfers) {
    home_.send(std::move(request), std::move(on_reply));
    return;
  }
  Helper& chosen = *helper;
  ++chosen.transfers;
  OnReply hand_back = [this, &chosen, on_reply = std::move(on_reply)](HttpReply& reply) mutable {
    home_.post([&chosen, on_reply = std::move(on_reply), reply = std::move(reply)]() mutable {
      --chosen.transfers;
      on_reply(reply);
    });
  };
  chosen.loop.post(
      [&chosen, request = std::move(request), hand_back = std::move(hand_back)]() mutable {
        chosen.loop.send(std::move(request), std::move(hand_back));
      });
}

void HttpThreads::add_helper_if_busy() {
  const Nanos now = HttpLoop::now();
  const Nanos window = now - window_start_;
  if (window < kLoadWindow || helpers_.size() + 1 >= max_threads_) return;
  const std::vector<Nanos> times = work_times();
  const Nanos work = std::reduce(times.begin(), times.end());
  // A long window reaches back before this load, to when the thread had other work.
  const bool is_of_load = window < 3 * kLoadWindow;
  if (is_of_load && share(work - work_before_window_, window * std::ssize(times)) > kMaxBusyShare) {
    add_helper();
  }
  window_start_ = now;
  work_before_window_ = work;
}

void HttpThreads::turn() {
  home_.turn();
  add_helper_if_busy();
}

bool HttpThreads::idle() const {
  return home_.idle() &&
         std::ranges::all_of(helpers_, [](const Helper& helper) { return helper.transfers == 0; });
}

void HttpThreads::clear() {
  helpers_.clear();  // which ends their threads, so that they post nothing more
  home_.clear();
}

std::size_t HttpThreads::max_transfers() const {
  const std::size_t of_helpers = kDescriptorsPerLoop * (max_threads_ - 1);
  return std::max(max_connections(), of_helpers + 1) - of_helpers;
}

std::vector<Nanos> HttpThreads::work_times() const {
  std::vector<Nanos> times{home_.work_time()};
  for (const Helper& helper : helpers_) times.push_back(helper.loop.work_time());
  return times;
}

}  // namespace laptime
