// Pairs the lines of two ledgers, which may come from different vendors.
//
// It goes in rounds, from strict to loose. Lines with the same key are paired first. Those left
// over are paired by operation and shapes, then by operation, then by category.
#pragma once

#include <span>

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// What the lines of a DiffLine have in common, in the order of the rounds.
enum class Match : std::uint8_t { kExact, kShape, kOperation, kCategory, kOnlyA, kOnlyB };

template <>
inline constexpr std::array kNames<Match>{"exact",    "shape",  "operation",
                                          "category", "only-a", "only-b"};

/// One run's lines in a DiffLine, and their sum.
struct DiffSide : Tally {
  std::vector<const Line*> lines;  ///< They point into the ledger that was matched.
};

/// Lines of A and lines of B that stand for the same work.
struct DiffLine {
  std::string id;
  Match match = Match::kExact;
  DiffSide a;
  DiffSide b;
  std::string step_kind;  ///< As in Cause.

  [[nodiscard]] Nanos delta() const { return b.time - a.time; }
  /// Returns the fields on which all its lines agree. The other fields are empty.
  [[nodiscard]] LineKey key() const;
};

/// Puts every line in exactly one DiffLine, and orders those by the size of their change.
std::vector<DiffLine> match_lines(std::span<const Line> a, std::span<const Line> b);

/// Returns the fields on which all of `lines` agree. The other fields are empty.
LineKey common_key(std::span<const Line* const> lines);

}  // namespace laptime
