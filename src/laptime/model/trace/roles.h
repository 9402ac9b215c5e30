// The names under which an export keeps what its annotations and calls mean.
#pragma once

#include "laptime/base/names.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

template <>
inline constexpr std::array kNames<AnnotationRole>{"user", "step", "optimiser", "collective"};

template <>
inline constexpr std::array kNames<CallKind>{
    "other", "launch",   "graph-launch", "copy",          "blocking-copy", "staging",
    "sync",  "allocate", "compile",      "begin-capture", "end-capture"};

}  // namespace laptime
