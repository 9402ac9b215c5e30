// Requests to one HTTP server, and their replies.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "laptime/base/time.h"

namespace laptime {

struct HttpServer {
  std::string url;  ///< With no slash at its end.
  std::vector<std::string> headers;
  bool insecure = false;
  bool direct = false;  ///< Bypass any proxy that the environment names.
  std::string ca_file;

  [[nodiscard]] bool is_loopback() const;
};

/// Throws unless `text` is an http:// or https:// URL. A final "/v1" is dropped, since paths have
/// their own.
std::string parse_base_url(const std::string& text);

struct UrlParts {
  std::string origin;  ///< "http://host:8000"
  std::string host;
  std::string path;
};

/// The origin and the host are in lower case. Each part is empty if `url` is not an HTTP URL.
UrlParts split_url(const std::string& url);

struct FormField {
  std::string name;
  std::string value;
  std::string file_name;
};

/// What a request's `sink` found in a piece of the body.
enum class Flow : std::uint8_t {
  kNothingNew,
  kProgress,  ///< From the first of these on, a long silence is a stall.
  kComplete,  ///< Nothing more is needed.
  kStop,      ///< Abort the transfer.
};

struct HttpRequest {
  std::string method = "GET";
  std::string path;
  std::string json;
  std::vector<FormField> form;
  std::vector<std::string> headers;  ///< In addition to the server's.
  Nanos deadline = Nanos::max();     ///< On the loop's clock.
  Nanos stall = Nanos::max();        ///< The longest silence that is allowed after some progress.
  std::uint64_t max_bytes = std::uint64_t{16} << 20U;
  bool has_small_pieces = false;  ///< The body is a trickle, so a small buffer is enough.
  /// Takes the body of a success as it arrives, in place of the reply. It must not throw or send.
  std::function<Flow(std::string_view piece, Nanos now)> sink;
};

/// How a transfer ended.
enum class HttpEnd : std::uint8_t {
  kWhole,
  kNoConnection,
  kBroken,
  kTimeout,
  kStalled,
  kOversized,
  kStopped
};

struct HttpReply {
  HttpEnd end = HttpEnd::kWhole;
  std::string error;  ///< libcurl's message.
  int status = 0;
  std::map<std::string, std::string> headers;  ///< "content-type" and "x-...", in lower case.
  std::string body;
  std::uint64_t bytes = 0;
  Nanos sent{};  ///< When a thread began to send the request.
  Nanos ended{};

  [[nodiscard]] bool is_success() const { return status >= 200 && status < 300; }
  /// Whether no reply came, or a gateway answered for a server that is not there or not ready.
  [[nodiscard]] bool is_unavailable() const { return status == 0 || status >= 502; }
};

using OnReply = std::function<void(HttpReply& reply)>;

}  // namespace laptime
