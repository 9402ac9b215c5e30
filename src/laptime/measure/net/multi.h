// A set of transfers under one of libcurl's multi handles, whose sockets an epoll watches.
#pragma once

#include <memory>
#include <unordered_map>

#include "laptime/measure/net/transfer.h"

namespace laptime {

class Multi {
 public:
  /// A socket's data in the epoll is its number in the lower half, and `tag` in the upper.
  Multi(int epoll, std::uint32_t tag);
  Multi(const Multi&) = delete;
  Multi& operator=(const Multi&) = delete;
  ~Multi();

  void add(std::unique_ptr<Transfer> transfer);
  /// Tells libcurl that `socket` is ready. `events` are epoll's.
  void act(int socket, std::uint32_t events);
  /// Does what libcurl wants done by now, and finishes the transfers that are over.
  void finish_due(Nanos now);
  void end_expired(Nanos now);
  void clear();

  [[nodiscard]] std::size_t size() const { return transfers_.size(); }
  /// Returns when `finish_due` is next needed.
  [[nodiscard]] Nanos due() const { return has_acted_ ? Nanos{} : due_; }

 private:
  static int watch(CURL* handle, curl_socket_t socket, int what, void* self, void* data);
  static int schedule(CURLM* multi, long milliseconds, void* self);
  void act_on_time();
  /// Returns false if libcurl has to read the socket.
  bool read_directly(int socket);
  void end(CURL* handle, CURLcode code);

  int epoll_;
  std::uint32_t tag_;
  CURLM* multi_;
  std::unordered_map<CURL*, std::unique_ptr<Transfer>> transfers_;
  std::unordered_map<int, Transfer*> by_socket_;
  Nanos due_ = Nanos::max();
  bool has_acted_ = false;
};

}  // namespace laptime
