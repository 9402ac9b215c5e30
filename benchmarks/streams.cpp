// The two ends of many token streams, with nothing else, for benchmarks/serving.py.
//
//   streams serve THREADS GAP_US TOKENS   prints its port, and answers each POST with a stream
//   streams drain PORT STREAMS            reads so many streams with epoll, and parses nothing
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <iostream>
#include <map>
#include <span>
#include <sstream>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace {

constexpr std::string_view kLastChunk = "0\r\n\r\n";
constexpr int kBacklog = 4096;

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

void send_all(int socket, std::string_view text) {
  ::send(socket, text.data(), text.size(), MSG_NOSIGNAL);  // which blocks until all is sent
}

sockaddr_in loopback(int port) {
  return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
}

class Poller {
 public:
  void add(int socket) const {
    epoll_event event{EPOLLIN, {.fd = socket}};
    checked(::epoll_ctl(epoll_, EPOLL_CTL_ADD, socket, &event));
  }
  std::span<epoll_event> wait(int milliseconds) {
    const int ready = ::epoll_wait(epoll_, events_.data(), kEvents, milliseconds);
    return std::span(events_).first(static_cast<std::size_t>(std::max(ready, 0)));
  }
  /// Returns an empty text once the other end has closed.
  std::string_view read(int socket) {
    const ssize_t size = ::read(socket, buffer_.data(), buffer_.size());
    return {buffer_.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
  }

 private:
  static constexpr int kEvents = 256;
  int epoll_ = checked(::epoll_create1(0));
  std::array<epoll_event, kEvents> events_{};
  std::array<char, 65536> buffer_{};
};

std::string chunk(const std::string& data) {
  std::ostringstream text;
  text << std::hex << data.size() + 8 << "\r\ndata: " << data << "\n\n\r\n";
  return text.str();
}

/// An event as vLLM writes it.
std::string event(const std::string& finish_reason) {
  return chunk(
      R"({"id":"cmpl-0123456789abcdef","object":"text_completion","created":1767000000,)"
      R"("model":"m","choices":[{"index":0,"text":" word","logprobs":null,"finish_reason":)" +
      finish_reason + R"(,"stop_reason":null}],"usage":null})");
}

/// Sends each of its streams a token at every tick, as an engine's step does.
class Server {
 public:
  Server(int listener, int tokens) : listener_(listener), tokens_(tokens) {
    poller_.add(listener);
    ending_ += chunk(R"({"choices":[],"usage":{"prompt_tokens":1,"completion_tokens":)" +
                     std::to_string(tokens) + "}}");
    ending_.append(chunk("[DONE]")).append(kLastChunk);
  }

  [[noreturn]] void run(std::chrono::microseconds gap) {
    auto tick = std::chrono::steady_clock::now();
    while (true) {
      const auto now = std::chrono::steady_clock::now();
      const auto wait = std::chrono::ceil<std::chrono::milliseconds>(tick - now).count();
      const std::span<epoll_event> ready = poller_.wait(static_cast<int>(std::max(wait, 0L)));
      for (const epoll_event& one : ready) receive(one.data.fd);
      if (now < tick || !ready.empty()) continue;
      tick = std::max(tick + gap, now);
      step();
    }
  }

 private:
  void receive(int socket) {
    if (socket == listener_) {
      const int accepted = checked(::accept(listener_, nullptr, nullptr));
      const int on = 1;
      ::setsockopt(accepted, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      poller_.add(accepted);
      return;
    }
    const std::string_view request = poller_.read(socket);
    if (request.empty()) {
      tokens_left_.erase(socket);
      ::close(socket);
    } else if (request.starts_with("POST /v1/")) {
      send_all(socket, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
      tokens_left_[socket] = tokens_;
    } else if (request.starts_with("GET ") || request.starts_with("POST ")) {
      send_all(socket, "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n");
    }
  }

  void step() {
    for (auto& [socket, left] : tokens_left_) send_all(socket, --left > 0 ? token_ : ending_);
    std::erase_if(tokens_left_, [](const auto& stream) { return stream.second == 0; });
  }

  int listener_;
  int tokens_;
  std::string token_ = event("null");
  std::string ending_ = event("\"length\"");
  Poller poller_;
  std::map<int, int> tokens_left_;  // by socket
};

void serve(int threads, std::chrono::microseconds gap, int tokens) {
  sockaddr_in address = loopback(0);
  std::vector<std::jthread> servers;
  for (int i = 0; i < threads; ++i) {
    const int listener = checked(::socket(AF_INET, SOCK_STREAM, 0));
    const int on = 1;
    socklen_t size = sizeof address;
    checked(::setsockopt(listener, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on));
    checked(::bind(listener, reinterpret_cast<sockaddr*>(&address), size));
    checked(::getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size));
    checked(::listen(listener, kBacklog));
    servers.emplace_back([=] { Server(listener, tokens).run(gap); });
  }
  std::cout << ntohs(address.sin_port) << '\n' << std::flush;
}

void drain(int port, int streams) {
  Poller poller;
  const sockaddr_in address = loopback(port);
  std::vector<int> sockets;
  for (int i = 0; i < streams; ++i) {
    const int socket = checked(::socket(AF_INET, SOCK_STREAM, 0));
    checked(::connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address));
    poller.add(socket);
    sockets.push_back(socket);
  }
  for (const int socket : sockets) {
    send_all(socket, "POST /v1/completions HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}");
  }
  while (streams > 0) {
    for (const epoll_event& ready : poller.wait(-1)) {
      const std::string_view piece = poller.read(ready.data.fd);
      if (!piece.empty() && !piece.ends_with(kLastChunk)) continue;
      ::close(ready.data.fd);
      --streams;
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min<rlim_t>(files.rlim_max, 65536);
  ::setrlimit(RLIMIT_NOFILE, &files);
  const auto number = [&](std::size_t place) { return std::stoi(words.at(place)); };
  if (words.at(0) == "serve") {
    serve(number(1), std::chrono::microseconds(number(2)), number(3));
  } else {
    drain(number(1), number(2));
  }
} catch (const std::exception& error) {
  std::cerr << "streams: " << error.what() << '\n';
  return 1;
}
