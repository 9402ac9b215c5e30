#include "laptime/base/io/descriptor.h"

#include <fcntl.h>

#include <array>

namespace laptime {

Pipe::Pipe() {
  std::array ends{-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("cannot make a pipe");
  reader.emplace(ends[0], "");
  writer.emplace(ends[1], "");
}

bool read_some(int descriptor, std::string& text) {
  std::array<char, 65536> buffer;  // NOLINT: it is filled before it is read
  const ssize_t count = ::read(descriptor, buffer.data(), buffer.size());
  if (count > 0) text.append(buffer.data(), static_cast<std::size_t>(count));
  return count > 0 || (count < 0 && errno == EINTR);
}

std::ptrdiff_t read_at(int descriptor, std::uint64_t offset, std::span<char> bytes) {
  std::size_t filled = 0;
  while (filled < bytes.size()) {
    const ssize_t count = ::pread(descriptor, &bytes[filled], bytes.size() - filled,
                                  static_cast<off_t>(offset + filled));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return -1;
    if (count == 0) break;
    filled += static_cast<std::size_t>(count);
  }
  return static_cast<std::ptrdiff_t>(filled);
}

void read_exactly(int descriptor, std::uint64_t offset, std::span<char> bytes) {
  const std::ptrdiff_t count = read_at(descriptor, offset, bytes);
  if (count < 0) throw_system_error("cannot be read");
  if (count < std::ssize(bytes)) throw Error("grew shorter while it was being read");
}

void write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = ::write(descriptor, content.data(), content.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error("cannot be written");
    content.remove_prefix(static_cast<std::size_t>(count));
  }
}

}  // namespace laptime
