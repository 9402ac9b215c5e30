// A diff's causes and comparability in reports.
#pragma once

#include "laptime/commands/views/common.h"
#include "laptime/compare/compare.h"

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

/// What people are shown before a note on comparability.
constexpr const char* severity_word(Severity severity) {
  if (severity == Severity::kInfo) return "note";
  return severity == Severity::kWarning ? "caution" : "withheld";
}

/// For a page, where they must stand above the charts: the differences that are warnings.
Table cautions_table(std::span<const Difference> differences);

Object difference_data(const Difference& difference);
List differences_data(std::span<const RunDifference> differences);

}  // namespace laptime
