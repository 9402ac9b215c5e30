// Finds the steps of a trace that does not mark them, from a period in its launches.
#pragma once

#include <span>

#include "laptime/analysis/rank/links.h"

namespace laptime {

/// A shorter sequence may repeat by chance.
constexpr std::size_t kMinItems = 8;

/// The last `length * repeats` items of a sequence repeat.
struct Period {
  std::size_t length;
  std::size_t repeats;

  bool operator==(const Period&) const = default;
};

/// The layers of one model repeat as well, but between an embedding and a head. So the repeats must
/// run to the very end of the sequence, and whatever precedes them must look like an irregular
/// first pass.
std::optional<Period> find_period(const PagedTable<std::uint64_t>& sequence,
                                  std::size_t min_items = kMinItems);

/// Returns when each repeat of the trace's launches begins, and then when the last one ends. A
/// trace with no device work goes by its operators. The result is empty if nothing repeats.
std::vector<Nanos> find_period(const Trace& trace, const Links& links);

}  // namespace laptime
