// Finds the steps of a trace that does not mark them.
#pragma once

#include <span>

#include "laptime/analysis/rank/links.h"

namespace laptime {

/// Fewer may repeat by chance.
constexpr std::size_t kFewestItems = 8;

/// The last `length * repeats` items of a sequence repeat.
struct Period {
  std::size_t length;
  std::size_t repeats;

  bool operator==(const Period&) const = default;
};

/// The layers of one model repeat as well, but between an embedding and a head. So the period must
/// run to the very end, and whatever precedes it must look like an irregular first pass.
std::optional<Period> find_period(std::span<const std::uint64_t> sequence,
                                  std::size_t fewest_items = kFewestItems);

/// When each repeat of the trace's launches (or, with no device, its operators) begins, and then
/// when the last ends. Empty if they do not repeat.
std::vector<Nanos> find_period(const Trace& trace, const Links& links);

}  // namespace laptime
