// Spreads requests over several threads, each with a loop of its own.
//
// The thread that owns this object decides what is sent and when, so a load is the same with any
// number of threads. The others only carry transfers: they run a request's `sink`, and hand its
// reply back. A transfer cannot move to another thread, so one is added well before it is needed.
#pragma once

#include <deque>
#include <optional>
#include <thread>

#include "laptime/measure/net/loop.h"

namespace laptime {

class HttpThreads {
 public:
  /// `home` is the loop of the calling thread, and counts as one. Without a `count`, threads are
  /// added as the load needs them, up to one for each core, or 16.
  HttpThreads(HttpLoop& home, std::optional<int> count);
  HttpThreads(const HttpThreads&) = delete;
  HttpThreads& operator=(const HttpThreads&) = delete;
  ~HttpThreads() = default;

  [[nodiscard]] HttpLoop& home() { return home_; }
  /// Starts a request on the thread that has fewest. `on_reply` is called from a later `turn`.
  void send(HttpRequest request, OnReply on_reply);
  /// Turns the home loop once. Throws what another thread threw.
  void turn();
  [[nodiscard]] bool idle() const;
  /// Drops every request and timer, and calls nothing.
  void clear();

  /// Raises the limit on open files as far as it can, and returns how many connections that allows.
  [[nodiscard]] std::size_t max_transfers() const;
  /// Returns the time for which each thread has been at work, and not waiting.
  [[nodiscard]] std::vector<Nanos> work_times() const;

 private:
  struct Helper {
    explicit Helper(HttpServer server) : loop(std::move(server)) {}
    HttpLoop loop;
    std::size_t transfers = 0;  ///< As the home thread counts them.
    std::jthread thread;
  };

  void add_helper();
  void add_helper_if_busy();

  HttpLoop& home_;
  std::size_t min_threads_;
  std::size_t max_threads_;
  std::deque<Helper> helpers_;
  Nanos window_start_{};
  Nanos work_before_window_{};
};

}  // namespace laptime
