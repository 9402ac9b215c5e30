// An owned file descriptor, and errors from system calls.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <system_error>

#include "laptime/base/error.h"

namespace laptime {

/// Throws `failure` with the reason that errno gives.
[[noreturn]] inline void throw_system_error(const char* failure) {
  const std::string reason = std::generic_category().message(errno);
  throw Error(failure + (": " + reason));
}

class Descriptor {
 public:
  /// Takes the result of a call such as open, and throws `failure` if that call failed.
  Descriptor(int descriptor, const char* failure) : descriptor_(descriptor) {
    if (descriptor < 0) throw_system_error(failure);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { ::close(descriptor_); }

  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_;
};

/// A pipe whose ends are both closed on exec, so that no other program inherits them.
struct Pipe {
  Pipe();
  std::optional<Descriptor> reader;
  std::optional<Descriptor> writer;
};

/// Appends to `text` what one read gives. Returns false at the end of the stream, or if a
/// non-blocking descriptor has nothing to read.
bool read_some(int descriptor, std::string& text);

/// Fills `bytes` from `offset` of a file. Returns how many there were, or -1 if the read failed.
std::ptrdiff_t read_at(int descriptor, std::uint64_t offset, std::span<char> bytes);

/// Fills `bytes` from `offset` of an input whose size is known. Throws if it has lost those bytes.
void read_exactly(int descriptor, std::uint64_t offset, std::span<char> bytes);

void write_all(int descriptor, std::string_view content);

}  // namespace laptime
