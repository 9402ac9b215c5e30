// A Difference as a comparison lists it.
#pragma once

#include "laptime/model/difference.h"

namespace laptime {

struct RunDifference : Difference {
  enum class Kind : std::uint8_t {
    kOther,
    kUnknown,  ///< Some runs do not state a fact. `detail` names them.
    kValues,   ///< A fact differs, and that may be the point. `detail` lists its values.
  };

  std::string run;  ///< The one that it is about, if any.
  Kind kind = Kind::kOther;
  std::string detail;
  std::string advice;  ///< What a ranking does about it, and how to change that.

  [[nodiscard]] std::string with_advice() const {
    return advice.empty() ? message : message + ", " + advice;
  }
};

}  // namespace laptime
