// Describes an HLO op as an Operation, in the terms that every framework shares. A fusion is
// described by the most significant op inside it.
#pragma once

#include "laptime/readers/hlo/module.h"

namespace laptime::hlo {

/// An op, with the computation that holds it.
struct LocatedOp {
  const Computation* computation;
  const Op* op;
};

struct Description {
  Operation operation;
  /// The op that names the operation. For a fusion it is one inside: a matrix product if there is
  /// any, else a reduction, and so on.
  LocatedOp main;
  /// This is equal for two ops that the compiler would turn into the same kernel.
  std::size_t fingerprint = 0;
  bool only_moves = false;  ///< The op copies or slices, so it may run without a kernel.
};

/// The start and the end of an asynchronous op are described as that op.
Description describe(const Module& module, LocatedOp at);

/// XLA splits a product's long K dimension into a batch (split-K), which the next op sums. If
/// `user` is such a sum, this gives `product` the shape that the program asked for.
void undo_split_k(const Module& module, LocatedOp user, Description& product);

/// Returns "all_reduce" for "all-reduce-start", and empty text for an op that is not a collective.
std::string_view collective_of(std::string_view opcode);

/// Returns "fusion" for "fusion.12.clone".
std::string_view without_number(std::string_view name);

}  // namespace laptime::hlo
