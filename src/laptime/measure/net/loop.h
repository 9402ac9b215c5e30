// Many requests and timers on one thread, over libcurl's multi interface and epoll.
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
  /// `on_reply` is called from a later turn, however it ends.
  void send(HttpRequest request, OnReply on_reply);
  void at(Nanos time, std::function<void()> action);

  /// Does what is due, and waits a short while at most.
  void turn();
  [[nodiscard]] bool idle() const;
  /// Drops every request and timer, and calls nothing.
  void clear();

  /// The time that it has spent waiting, and not working.
  [[nodiscard]] Nanos waited() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// How many connections this process may hold, after raising its limit as far as it can.
std::size_t most_connections();

}  // namespace laptime
