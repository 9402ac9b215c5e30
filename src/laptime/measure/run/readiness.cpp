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

bool is_healthy(int socket, const Address& address) {
  const std::string request =
      "GET " + (address.path.empty() ? "/" : address.path) + " HTTP/1.1\r\nHost: " + address.host +
      (address.port.empty() ? "" : ":" + address.port) + "\r\nConnection: close\r\n\r\n";
  if (::send(socket, request.data(), request.size(), MSG_NOSIGNAL) < 0) return false;
  std::string reply;
  while (reply.size() < 65536 && read_some(socket, reply)) {
  }
  return reply.starts_with("HTTP/1.1 2") || reply.starts_with("HTTP/1.0 2");
}

}  // namespace

void check_ready_url(const std::string& url) {
  parse_address(url);
}

bool answers(const std::string& url, bool at_all) {
  const Address address = parse_address(url);
  const std::string host = address.host.starts_with('[')
                               ? address.host.substr(1, address.host.size() - 2)
                               : address.host;
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), address.port.empty() ? "80" : address.port.c_str(), &wanted,
                    &found) != 0) {
    return false;
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> guard(found, freeaddrinfo);
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    const int opened = ::socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (opened < 0) continue;
    const Descriptor socket(opened, "");
    const timeval patience{.tv_sec = 5};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
      ::setsockopt(opened, SOL_SOCKET, option, &patience, sizeof patience);
    }
    if (::connect(opened, each->ai_addr, each->ai_addrlen) == 0) {
      return at_all || address.scheme == "tcp" || is_healthy(opened, address);
    }
  }
  return false;
}

int free_port() {
  const char* failure = "cannot find a free port";
  const Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), failure);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* general = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), general, size) != 0 ||
      ::getsockname(socket.get(), general, &size) != 0) {
    throw_system_error(failure);
  }
  return ntohs(address.sin_port);
}

}  // namespace laptime
