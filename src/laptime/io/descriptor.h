// An owned file descriptor, and errors from system calls.
#pragma once

#include <unistd.h>

#include <cerrno>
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

}  // namespace laptime
