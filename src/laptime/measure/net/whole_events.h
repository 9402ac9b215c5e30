// Takes a stream's events straight from its socket, where that is safe.
//
// libcurl spends about 3 µs on each read, over half as much as the kernel does, and a stream needs
// one for each token. But nearly every read is of whole chunks that hold whole events. Those are
// taken from the socket before libcurl sees them, so to it they never came. All else is left for
// libcurl: headers, the last chunk, a chunk that came in parts, an error, and whatever is
// encrypted.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace laptime {

/// Returns the data in the chunks of HTTP/1.1 that `wire` holds, which it overwrites. Returns
/// nothing unless they are all whole, and each is whole events. No event holds what looks like such
/// a chunk, so `wire` cannot be the rest of one that libcurl has begun.
std::optional<std::string_view> unwrap_whole_events(std::span<char> wire);

/// Reads the socket if all that waits there is such chunks. The result is valid until the thread's
/// next call.
std::optional<std::string_view> read_whole_events(int socket);

}  // namespace laptime
