// Why one traced run differs from another: one ledger minus the other, and the causes of that.
#pragma once

#include "laptime/explain/causes.h"

namespace laptime {

/// It refers to both jobs, which must outlive it.
struct Diff {
  const Job& a;
  const Job& b;
  DiffOptions options;
  Judgement judgement;
  std::vector<DiffLine> lines;  ///< Their changes sum to that of the mean step.
  std::vector<Cause> causes;    ///< And so do these.
  /// Under the verdict `same`: large changes that cancel out, and so are no causes. Losses come
  /// first.
  std::vector<Cause> offsets;
  Warnings warnings;
  bool is_scaled = false;  ///< The causes have less time on the host than the traces do.
  /// A's ledger and B's, if they had to be aligned: both at A's mix of kinds, or with the same
  /// lines shared.
  std::shared_ptr<const std::array<Ledger, 2>> aligned;
  /// What A's mean step, and then B's, has beyond those: its mix of steps, or what was not traced.
  std::vector<std::shared_ptr<const std::array<Line, 2>>> remainders;
  std::vector<std::shared_ptr<const std::array<Ledger, 2>>>
      by_family;  ///< For `lines` to point into.

  [[nodiscard]] const Ledger& ledger_a() const { return aligned ? (*aligned)[0] : a.ledger; }
  [[nodiscard]] const Ledger& ledger_b() const { return aligned ? (*aligned)[1] : b.ledger; }
  /// Adds a line, on which a time may be below zero, and returns its index.
  std::size_t add_remainder(const std::string& name, Nanos in_a, Nanos in_b);
};

/// `whole` is a judgement of the same runs by their logs or wall times, which then decides. What
/// the traces do not show of its change becomes one more line.
Diff diff(const Job& a, const Job& b, const DiffOptions& options = {},
          const std::optional<Judgement>& whole = {});

}  // namespace laptime
