// A ledger with too many lines keeps its heaviest, which need not be those that the other run
// keeps, or another rank. Matched as they stand, such ledgers would show changes of shape.
#pragma once

#include <array>
#include <vector>

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// Where either run has a shared line, gives its key to all the light lines that could be on it. A
/// key may then occur twice in one ledger.
void share_light_lines(const std::array<std::vector<Ledger*>, 2>& runs);

}  // namespace laptime
