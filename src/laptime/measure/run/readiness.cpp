#include "laptime/measure/run/readiness.h"

#include <netdb.h>
#include <netinet/in.h>
#include <re2/re2.h>

#include <memory>

#include "laptime/base/io/descriptor.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// A server that is still loading may accept a connection and not answer. It is asked again later.
constexpr timeval kSocketTimeout{.tv_sec = 5};
// Only the status line matters. The rest is read so that the server sees no broken connection.
constexpr std::size_t kMaxReplyBytes = 65536;

struct Address {
  std::string scheme;
  std::string host;
  std::string port;
  std::string path;
};

Address parse_address(const std::string& url) {
  static const RE2 form(R"((http|tcp)://([\w.-]+|\[[\w:]+\])(?::(\d{1,5}))?(/\S*)?)");
  Address address;
  if (!RE2::FullMatch(url, form, &address.scheme, &address.host, &address.port, &address.path)) {
    throw Error("'" + redact(url) +
                "' is not like http://127.0.0.1:8000/health or tcp://127.0.0.1:8000");
  }
  return address;
}

/// Returns a connected socket, or null if nothing accepts the connection.
std::unique_ptr<Descriptor> connect_to(const Address& address) {
  std::string host = address.host;
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);  // an IPv6 address
  const std::string port = address.port.empty() ? "80" : address.port;
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) return nullptr;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  for (const addrinfo* candidate = found; candidate != nullptr; candidate = candidate->ai_next) {
    const int opened = ::socket(candidate->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (opened < 0) continue;
    auto socket = std::make_unique<Descriptor>(opened, "");
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
      ::setsockopt(opened, SOL_SOCKET, option, &kSocketTimeout, sizeof kSocketTimeout);
    }
    if (::connect(opened, candidate->ai_addr, candidate->ai_addrlen) == 0) return socket;
  }
  return nullptr;
}

bool get_succeeds(const Descriptor& socket, const Address& address) {
  const std::string path = address.path.empty() ? "/" : address.path;
  std::string host = address.host;
  if (!address.port.empty()) host += ":" + address.port;
  const std::string request =
      "GET " + path + " HTTP/1.1\r\nHost: " + host + "\r\nConnection: close\r\n\r\n";
  if (::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0) return false;
  std::string reply;
  while (reply.size() < kMaxReplyBytes && read_some(socket.get(), reply)) {
  }
  return reply.starts_with("HTTP/1.1 2") || reply.starts_with("HTTP/1.0 2");
}

}  // namespace

void check_ready_url(const std::string& url) {
  parse_address(url);
}

bool accepts_connections(const std::string& url) {
  return connect_to(parse_address(url)) != nullptr;
}

bool is_server_ready(const std::string& url) {
  const Address address = parse_address(url);
  const std::unique_ptr<Descriptor> socket = connect_to(address);
  if (!socket) return false;
  return address.scheme == "tcp" || get_succeeds(*socket, address);
}

int free_port() {
  const char* failure = "cannot find a free port";
  const Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), failure);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), generic, size) != 0 ||
      ::getsockname(socket.get(), generic, &size) != 0) {
    throw_system_error(failure);
  }
  return ntohs(address.sin_port);
}

}  // namespace laptime
