// Finds the op that each kernel of a CUDA or HIP graph belongs to. The profiler names only the
// graph.
#pragma once

#include "laptime/readers/xla/program.h"

namespace laptime::xla {

struct GraphKernel {
  std::string_view name;
  WorkKind kind = WorkKind::kKernel;
  Category category = Category::kOther;  ///< From its name.
};

struct Placement {
  std::optional<std::uint32_t> slot;  ///< The op's position in the schedule, if it is certain.
  bool continues = false;             ///< An earlier kernel began this call of the op.
};

/// Returns a placement for each kernel. A graph runs some stretch of the program's schedule. The
/// compiler's own kernels are named after their ops, or after identical ops. Library kernels and
/// copies are identified by their positions between those. If several stretches fit equally well,
/// the first from the slot `expected` on is taken.
std::vector<Placement> align(Program& program, std::span<const GraphKernel> kernels,
                             std::uint32_t expected);

}  // namespace laptime::xla
