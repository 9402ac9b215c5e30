// A way in which two runs were not set up alike, or a doubt about one of them.
#pragma once

#include <cstdint>
#include <string>

#include "laptime/base/names.h"

namespace laptime {

enum class Severity : std::uint8_t {
  kInfo,      ///< It may be the very thing being compared.
  kWarning,   ///< It distorts the comparison.
  kBlocking,  ///< The work is not the same, so no speed-up is given.
};

template <>
inline constexpr std::array kNames<Severity>{"info", "warning", "blocking"};

struct Difference {
  std::string field;  ///< The name of a fact, or a word for the doubt.
  Severity severity;
  std::string message;
};

}  // namespace laptime
