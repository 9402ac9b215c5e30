// A diff's causes in reports.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/explain/diff.h"

namespace laptime {

/// The rows of evidence that the first cause gets on a first screen.
constexpr std::size_t kBriefEvidence = 3;

/// Claims refer to the diff's lines, so they belong only in a report that lists those.
List causes_data(const Diff& diff, bool with_claims);

/// Unless `top` says otherwise, the first cause has `evidence` rows, the second one fewer, and the
/// rest none.
Table causes_table(const Diff& diff, std::optional<std::size_t> top,
                   std::size_t evidence = kBriefEvidence);

/// The same for any causes. `ids` are those of the lines that they claim, if those are listed.
List causes_data(std::span<const Cause> causes, const std::vector<std::string>* ids);
Table causes_table(std::span<const Cause> causes, Nanos delta, std::optional<std::size_t> top,
                   std::size_t evidence = kBriefEvidence);

}  // namespace laptime
