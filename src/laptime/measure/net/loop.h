// An event loop that runs many requests and timers on one thread, over libcurl's multi interface
// and epoll.
#pragma once

#include <memory>
#include <thread>

#include "laptime/measure/net/http.h"

namespace laptime {

class HttpLoop {
 public:
  explicit HttpLoop(HttpServer server);
  HttpLoop(const HttpLoop&) = delete;
  HttpLoop& operator=(const HttpLoop&) = delete;
  ~HttpLoop();

  static Nanos now();
  /// Starts a request. `on_reply` is called from a later turn, however the request ends.
  void send(HttpRequest request, OnReply on_reply);
  void at(Nanos time, std::function<void()> action);

  /// Waits briefly for something to be due, and does all that is.
  void turn();
  /// Turns the loop on a new thread, until the result is destroyed or a turn throws.
  [[nodiscard]] std::jthread run_on_thread(std::function<void(const std::exception_ptr&)> on_error);
  [[nodiscard]] bool idle() const;
  [[nodiscard]] std::size_t transfers() const;
  /// Drops every request, timer and posted action, and calls nothing.
  void clear();

  // Any thread may call these.

  [[nodiscard]] const HttpServer& server() const;
  /// Has the loop's own thread do `action` in its next turn.
  void post(std::function<void()> action);
  /// Returns the time since the loop was made, less that which it spent waiting.
  [[nodiscard]] Nanos work_time() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Raises the limit on open files as far as it can, and returns how many connections that allows.
std::size_t max_connections();

}  // namespace laptime
