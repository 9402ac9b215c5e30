// The one family of exceptions: bad usage or unusable input, caught once in commands/.
#pragma once

#include <stdexcept>

#include "laptime/base/warning.h"

namespace laptime {

/// An error whose message is one line that names the file, the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Damaged input that ends the reading of a file, or of a part of one. A reader catches this,
/// reports it as a warning, and keeps what it has read.
class DamagedInput : public Error {
 public:
  DamagedInput(const char* code, const std::string& message) : Error(message), code_(code) {}

  [[nodiscard]] Warning warning() const { return {code_, what()}; }

 private:
  const char* code_;
};

}  // namespace laptime
