// Patterns in a ledger's shapes that are known to be slow.
#pragma once

#include "laptime/profile/ledger.h"

namespace laptime {

/// A dimension of a matrix operation that keeps its rows from being aligned.
std::optional<std::int64_t> misaligned_dimension(const Line& line);

/// The attention scores, as (all heads, queries, keys), that `softmax` normalises between products.
std::optional<Shape> score_shape(const Line& softmax, const Ledger& ledger);

/// Whether a line reads or writes such scores, or their gradient.
bool touches(const Line& line, const Shape& scores);

}  // namespace laptime
