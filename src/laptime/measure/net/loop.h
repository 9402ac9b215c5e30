// An event loop that runs many requests and timers on one thread, over libcurl's multi interface
// and epoll.
#pragma once

#include <memory>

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
  [[nodiscard]] bool idle() const;
  /// Drops every request and timer, and calls nothing.
  void clear();

  /// Returns the time that the loop has spent waiting, and not working.
  [[nodiscard]] Nanos waited() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Raises the limit on open files as far as it can, and returns how many connections that allows.
std::size_t max_connections();

}  // namespace laptime
