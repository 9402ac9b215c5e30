// The one exception type: bad usage or unusable input, caught once in cli/.
#pragma once

#include <stdexcept>

namespace laptime {

/// Its message is one line that names the file, the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace laptime
