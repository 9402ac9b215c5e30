#include "laptime/measure/net/transfer.h"

#include <filesystem>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// The body of an error is only quoted, so little of it is needed.
constexpr std::size_t kMaxErrorBodyBytes = 65536;
// A server cannot fill the client's memory with headers.
constexpr std::size_t kMaxHeaders = 100;
// The buffers are small, so that thousands of streams lie close together in memory.
constexpr long kUploadBufferBytes = 16384;
constexpr long kSmallBufferBytes = 4096;
constexpr long kLargeBufferBytes = 65536;
// Long enough for the end of a chunked body, after which the connection can be used again.
constexpr Nanos kGraceAfterComplete = 50ms;

/// Returns the system's file of certificates, or null. The tarball's libcurl knows of none.
const char* find_system_certificates() {
  std::error_code absent;
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt",  // Debian
                           "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat
                           "/etc/ssl/ca-bundle.pem"}) {           // SUSE
    if (std::filesystem::exists(file, absent)) return file;
  }
  return nullptr;
}

/// Returns null for libcurl's default.
const char* certificates_for(const HttpServer& server) {
  if (!server.ca_file.empty()) return server.ca_file.c_str();
  static const char* const found = find_system_certificates();
  return found;
}

bool is_no_connection(CURLcode code) {
  return code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ||
         code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_SSL_CONNECT_ERROR ||
         code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
         code == CURLE_OPERATION_TIMEDOUT;
}

}  // namespace

Nanos loop_time() {
  static const auto start = std::chrono::steady_clock::now();
  return std::chrono::steady_clock::now() - start;
}

Transfer::Transfer(const HttpServer& server, HttpRequest request, OnReply on_reply)
    : request_(std::move(request)),
      on_reply_(std::move(on_reply)),
      is_plain_stream_(request_.has_small_pieces && server.url.starts_with("http://")),
      handle_(curl().easy_init()) {
  if (handle_ == nullptr) throw std::bad_alloc();
  reply_.sent = loop_time();
  const auto set = curl().easy_setopt;
  set(handle_, CURLOPT_URL, (server.url + request_.path).c_str());
  // HTTP/2 would put every stream on one connection, and so under its limit and its queue.
  set(handle_, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(handle_, CURLOPT_NOSIGNAL, 1L);
  set(handle_, CURLOPT_ERRORBUFFER, error_.data());
  set(handle_, CURLOPT_WRITEFUNCTION, &on_body);
  set(handle_, CURLOPT_WRITEDATA, this);
  set(handle_, CURLOPT_HEADERFUNCTION, &on_header);
  set(handle_, CURLOPT_HEADERDATA, this);
  set(handle_, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(handle_, CURLOPT_UPLOAD_BUFFERSIZE, kUploadBufferBytes);
  set(handle_, CURLOPT_BUFFERSIZE,
      request_.has_small_pieces ? kSmallBufferBytes : kLargeBufferBytes);
  if (server.direct) set(handle_, CURLOPT_PROXY, "");
  const char* certificates = certificates_for(server);
  if (certificates != nullptr) set(handle_, CURLOPT_CAINFO, certificates);
  if (server.insecure) {
    set(handle_, CURLOPT_SSL_VERIFYPEER, 0L);
    set(handle_, CURLOPT_SSL_VERIFYHOST, 0L);
  }
  // This removes "Expect: 100-continue", which would cost a round trip.
  headers_ = curl().slist_append(headers_, "Expect:");
  for (const std::string& header : server.headers) {
    headers_ = curl().slist_append(headers_, header.c_str());
  }
  for (const std::string& header : request_.headers) {
    headers_ = curl().slist_append(headers_, header.c_str());
  }
  set_body();
  set(handle_, CURLOPT_HTTPHEADER, headers_);
}

// NOLINTNEXTLINE(bugprone-exception-escape): curl() throws only at its first call
Transfer::~Transfer() {
  curl().easy_cleanup(handle_);
  curl().slist_free_all(headers_);
  curl().mime_free(form_);
}

void Transfer::set_body() {
  const auto set = curl().easy_setopt;
  if (!request_.form.empty()) {
    form_ = curl().mime_init(handle_);
    for (const auto& [name, value, file_name] : request_.form) {
      curl_mimepart* part = curl().mime_addpart(form_);
      curl().mime_name(part, name.c_str());
      curl().mime_data(part, value.data(), value.size());
      if (!file_name.empty()) curl().mime_filename(part, file_name.c_str());
    }
    set(handle_, CURLOPT_MIMEPOST, form_);
  } else if (request_.method == "POST") {
    headers_ = curl().slist_append(headers_, "Content-Type: application/json");
    set(handle_, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.json.size()));
    set(handle_, CURLOPT_POSTFIELDS, request_.json.data());
  } else if (request_.method != "GET") {
    set(handle_, CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  }
}

std::size_t Transfer::on_header(char* data, std::size_t /*one*/, std::size_t size,
                                void* self) noexcept {
  HttpReply& reply = static_cast<Transfer*>(self)->reply_;
  const std::string_view line(data, size);
  const std::size_t colon = line.find(':');
  if (line.starts_with("HTTP/")) {
    reply.status = parse_number<int>(line.substr(line.find(' ') + 1, 3)).value_or(0);
  } else if (colon != std::string_view::npos && reply.headers.size() < kMaxHeaders) {
    const std::string name = lower_case(line.substr(0, colon));
    if (name.starts_with("x-") || name == "content-type") {
      reply.headers[name] = trim(line.substr(colon + 1));
    }
  }
  return size;
}

std::size_t Transfer::on_body(char* data, std::size_t /*one*/, std::size_t size,
                              void* self) noexcept {
  const bool goes_on = static_cast<Transfer*>(self)->take({data, size});
  return goes_on ? size : 0;  // Any other count than `size` aborts the transfer.
}

bool Transfer::take(std::string_view piece) {
  if (complete_) return true;
  reply_.bytes += piece.size();
  const std::uint64_t limit = reply_.is_success() ? request_.max_bytes : kMaxErrorBodyBytes;
  if (reply_.bytes > limit) {
    reply_.end = HttpEnd::kOversized;
    return false;
  }
  const Nanos now = loop_time();
  Flow flow = Flow::kProgress;
  if (request_.sink && reply_.is_success()) {
    flow = request_.sink(piece, now);
  } else {
    reply_.body += piece;
  }
  if (flow == Flow::kProgress && request_.stall != Nanos::max()) stalls_at_ = now + request_.stall;
  if (flow == Flow::kComplete) {
    complete_ = true;
    request_.deadline = now + kGraceAfterComplete;
  }
  if (flow == Flow::kStop) reply_.end = HttpEnd::kStopped;
  return flow != Flow::kStop;
}

bool Transfer::expire(Nanos now) {
  if (now < std::min(request_.deadline, stalls_at_)) return false;
  reply_.end = now < request_.deadline ? HttpEnd::kStalled : HttpEnd::kTimeout;
  return true;
}

void Transfer::finish(CURLcode code) {
  reply_.ended = loop_time();
  if (code != CURLE_OK && reply_.end == HttpEnd::kWhole) {
    reply_.end = is_no_connection(code) ? HttpEnd::kNoConnection : HttpEnd::kBroken;
    reply_.error = error_.data();
    if (reply_.error.empty()) reply_.error = curl().easy_strerror(code);
  }
  if (complete_) reply_.end = HttpEnd::kWhole;
  on_reply_(reply_);
}

}  // namespace laptime
