// One request in libcurl's hands.
#pragma once

#include <array>
#include <memory>

#include "laptime/measure/net/curl.h"
#include "laptime/measure/net/http.h"

namespace laptime {

/// Since the program began.
Nanos loop_time();

class Transfer {
 public:
  Transfer(const HttpServer& server, HttpRequest request, OnReply on_reply);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  [[nodiscard]] CURL* handle() const { return handle_; }
  /// Whether it has run out of time, which its reply then says.
  bool expire(Nanos now);
  void finish(CURLcode code);

 private:
  void set_body();
  bool take(std::string_view piece);
  static std::size_t on_body(char* data, std::size_t one, std::size_t size, void* self) noexcept;
  static std::size_t on_header(char* data, std::size_t one, std::size_t size, void* self) noexcept;

  HttpRequest request_;
  OnReply on_reply_;
  HttpReply reply_;
  Nanos stalls_at_ = Nanos::max();
  bool complete_ = false;
  CURL* handle_;
  curl_slist* headers_ = nullptr;
  curl_mime* form_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> error_{};
};

}  // namespace laptime
