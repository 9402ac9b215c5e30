// Decides whether a search runs the sides' own revisions, and gathers what it needs for that.
#pragma once

#include "laptime/measure/bisect/sides.h"
#include "laptime/measure/bisect/worktree.h"

namespace laptime {

struct SidesCode {
  Repository checkout;
  FileContents contents;
};

/// Afterwards both sides have a revision, and a directory in the checkout that is returned; or
/// neither has one, and they run whatever code is in their directories. Throws if the sides differ
/// in code that cannot be had again.
std::optional<SidesCode> settle_code(BisectSide& good, BisectSide& bad, Warnings& warnings);

}  // namespace laptime
