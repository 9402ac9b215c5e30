// Estimates the bytes that an HLO op must move through memory.
#pragma once

#include "laptime/readers/hlo/module.h"

namespace laptime::hlo {

/// Assumes that each operand is read once and each result is written once. Of an operand that is
/// sliced, or updated in place, only that part counts. Returns nothing if a type's size is unknown.
std::optional<double> bytes_moved(const Module& module, const Computation& computation,
                                  const Op& op);

}  // namespace laptime::hlo
