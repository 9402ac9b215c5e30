// What each of a rank's steps does, in the terms by which its kind is told.
#pragma once

#include "laptime/analysis/rank/traced_rank.h"

namespace laptime {

/// Something that a step does, whatever its shapes. In a graph or a compiled program, whose shapes
/// are fixed, it is one kernel at one grid.
struct StepActivity {
  enum class Source : std::uint8_t { kOperator, kKernels, kFixedKernel, kAnnotation };

  Source source = Source::kOperator;
  Category category = Category::kOther;
  Phase phase = Phase::kUnknown;
  std::string name;
  GridSize grid{};

  auto operator<=>(const StepActivity&) const = default;
};

/// Stands for all the steps that run the same kernels at the same grids and shapes.
struct StepWork {
  std::vector<std::size_t> steps;
  Nanos length{};  ///< Their median.
  std::map<StepActivity, Tally> activities;
  Nanos busy{};                           ///< The durations of all its work.
  Nanos replayed{};                       ///< The part of that in graphs.
  double flops = 0;                       ///< Of its matrix work, as far as that is known.
  std::vector<Signature> first_products;  ///< Its first matrix operators, in order.
  double products = 0;                    ///< How many it has in all,
  double forward_products = 0;            ///< and how many in a forward pass.

  [[nodiscard]] bool has(Phase phase) const;
};

/// Groups all steps by their exact work. If that makes just one group, it is not described.
std::vector<StepWork> distinct_work(const TracedRank& rank);

/// Returns, for each step, a hash of the kernels and grids in its graphs; 0 if either is unknown.
std::vector<std::uint64_t> graph_hashes(const TracedRank& rank);

/// Fills in the fingerprint of each kind of decode step.
void add_fingerprints(const TracedRank& rank, Steps& steps);

}  // namespace laptime
