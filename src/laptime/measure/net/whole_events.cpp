#include "laptime/measure/net/whole_events.h"

#include <sys/socket.h>

#include <charconv>
#include <cstring>
#include <vector>

#include "laptime/base/text.h"

namespace laptime {

std::optional<std::string_view> unwrap_whole_events(std::span<char> wire) {
  constexpr int kHexadecimal = 16;
  std::string_view rest(wire.data(), wire.size());
  std::size_t unwrapped = 0;
  while (!rest.empty()) {
    std::size_t size = 0;
    const char* end =
        std::from_chars(rest.data(), rest.data() + rest.size(), size, kHexadecimal).ptr;
    rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
    if (!consume(rest, "\r\n") || size > rest.size()) return std::nullopt;
    const std::string_view data = rest.substr(0, size);
    rest.remove_prefix(size);
    if (!data.starts_with("data:") || !data.ends_with("\n\n") || !consume(rest, "\r\n")) {
      return std::nullopt;
    }
    std::memmove(wire.data() + unwrapped, data.data(), size);
    unwrapped += size;
  }
  return std::string_view(wire.data(), unwrapped);
}

std::optional<std::string_view> read_whole_events(int socket) {
  // It is on the heap, since the Python module has little room for each thread's own variables.
  thread_local std::vector<char> buffer(16384);
  const ssize_t waiting = ::recv(socket, buffer.data(), buffer.size(), MSG_PEEK | MSG_DONTWAIT);
  if (waiting <= 0) return std::nullopt;
  const auto size = static_cast<std::size_t>(waiting);
  const std::optional<std::string_view> events = unwrap_whole_events(std::span(buffer).first(size));
  // With MSG_TRUNC, TCP drops the bytes and does not copy them again.
  if (!events || ::recv(socket, buffer.data(), size, MSG_TRUNC | MSG_DONTWAIT) < 0) {
    return std::nullopt;
  }
  return events;
}

}  // namespace laptime
