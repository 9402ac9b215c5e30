// One HTTP request as a libcurl easy handle, with the callbacks that collect its reply.
#pragma once

#include <array>
#include <memory>

#include "laptime/measure/net/curl.h"
#include "laptime/measure/net/http.h"

namespace laptime {

/// Returns the time since its own first call. This is the loop's clock.
Nanos loop_time();

class Transfer {
 public:
  Transfer(const HttpServer& server, HttpRequest request, OnReply on_reply);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  [[nodiscard]] CURL* handle() const { return handle_; }
  /// Returns whether the transfer has timed out or stalled, and notes that in its reply.
  bool expire(Nanos now);
  void finish(CURLcode code);

  /// Whether it is in the middle of an event stream that is not encrypted. See whole_events.h.
  [[nodiscard]] bool is_in_plain_stream() const {
    return is_plain_stream_ && reply_.bytes > 0 && !complete_;
  }
  /// Takes a piece of the body. Returns whether the transfer goes on.
  bool take(std::string_view piece);

 private:
  void set_body();
  static std::size_t on_body(char* data, std::size_t one, std::size_t size, void* self) noexcept;
  static std::size_t on_header(char* data, std::size_t one, std::size_t size, void* self) noexcept;

  HttpRequest request_;
  OnReply on_reply_;
  HttpReply reply_;
  Nanos stalls_at_ = Nanos::max();
  bool complete_ = false;
  bool is_plain_stream_;
  CURL* handle_;
  curl_slist* headers_ = nullptr;
  curl_mime* form_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> error_{};
};

}  // namespace laptime
