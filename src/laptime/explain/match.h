// Pairs the lines of two ledgers, which may come from different vendors.
#pragma once

#include <span>

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// What the lines of a DiffLine have in common. Each is tried on what the one before left over.
enum class Match : std::uint8_t { kExact, kShape, kOperation, kCategory, kOnlyA, kOnlyB };

template <>
inline constexpr std::array kNames<Match>{"exact",    "shape",  "operation",
                                          "category", "only-a", "only-b"};

struct DiffSide : Tally {
  std::vector<const Line*> lines;  ///< Into the ledger that was matched.
};

struct DiffLine {
  std::string id;
  Match match = Match::kExact;
  DiffSide a;
  DiffSide b;

  [[nodiscard]] Nanos delta() const { return b.time - a.time; }
  /// The fields on which all its lines agree; the others are empty.
  [[nodiscard]] LineKey key() const;
};

/// Every line is in exactly one DiffLine. They are ordered by the size of their change.
std::vector<DiffLine> match_lines(std::span<const Line> a, std::span<const Line> b);

/// The fields on which `lines` agree.
LineKey common_key(std::span<const Line* const> lines);

}  // namespace laptime
