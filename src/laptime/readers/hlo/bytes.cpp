#include "laptime/readers/hlo/bytes.h"

#include <cmath>

namespace laptime::hlo {
namespace {

// Stands for a whole operand, since what is read is always capped at the operand's size.
constexpr double kWholeOperand = HUGE_VAL;

/// Returns NaN if a size is unknown, which makes every sum that includes it unknown too.
double size_of(std::span<const Array> arrays) {
  double total = 0;
  for (const Array& array : arrays) total += array.stored_bytes.value_or(NAN);
  return total;
}

bool updates_in_place(const Op& op) {
  return op.is_any({"dynamic-update-slice", "scatter"}) && op.operands.size() > 1;
}

/// Returns how much an op reads of its operand at `position`.
double bytes_read(const Op& op, std::size_t position) {
  if (position != 0) return kWholeOperand;
  if (op.is_any({"slice", "dynamic-slice", "gather"})) return size_of(op.results);
  if (updates_in_place(op)) return 0;
  return kWholeOperand;
}

double bytes_written(const Computation& computation, const Op& op) {
  if (!updates_in_place(op)) return size_of(op.results);
  std::size_t update = op.operands[1];
  if (op.opcode == "scatter") update = op.operands.back();
  return size_of(computation.ops[update].results);
}

const Op& skip_bitcasts(const Computation& computation, const Op* op) {
  while (op->opcode == "bitcast" && !op->operands.empty()) op = &computation.ops[op->operands[0]];
  return *op;
}

/// Returns how much a fusion reads of its parameters. It goes from the last op to the first, so
/// that all the users of a result have been seen before the op that makes it.
double fusion_bytes_read(const Computation& fused) {
  std::vector<double> read(fused.ops.size());  // of each op's result
  double total = 0;
  for (std::size_t i = fused.ops.size(); i-- > 0;) {
    const Op& op = fused.ops[i];
    if (i == fused.root && !updates_in_place(skip_bitcasts(fused, &op))) read[i] = kWholeOperand;
    if (op.opcode == "parameter") total += std::min(size_of(op.results), read[i]);
    for (std::size_t position = 0; position < op.operands.size(); ++position) {
      const std::size_t operand = op.operands[position];
      if (op.opcode == "bitcast") {
        read[operand] += read[i];
      } else {
        read[operand] += bytes_read(op, position);
      }
    }
  }
  return total;
}

double fusion_bytes(const Computation& fused) {
  const auto root = static_cast<std::uint32_t>(fused.root);
  std::span<const std::uint32_t> outputs(&root, 1);
  if (fused.ops[root].opcode == "tuple") outputs = fused.ops[root].operands;
  double total = fusion_bytes_read(fused);
  for (const std::size_t output : outputs) {
    total += bytes_written(fused, skip_bitcasts(fused, &fused.ops[output]));
  }
  return total;
}

double plain_bytes(const Computation& computation, const Op& op) {
  double total = 0;
  if (op.target.starts_with("__cu") && op.results.size() > 1) {
    // A library call's last result is its workspace, which does not count.
    total = size_of(std::span(op.results).first(op.results.size() - 1));
  } else {
    total = bytes_written(computation, op);
  }
  for (std::size_t position = 0; position < op.operands.size(); ++position) {
    total +=
        std::min(size_of(computation.ops[op.operands[position]].results), bytes_read(op, position));
  }
  return total;
}

}  // namespace

std::optional<double> bytes_moved(const Module& module, const Computation& computation,
                                  const Op& op) {
  double bytes = NAN;
  if (op.opcode != "fusion") {
    bytes = plain_bytes(computation, op);
  } else if (!op.called.empty()) {
    bytes = fusion_bytes(module.computations[op.called[0]]);
  }
  if (!std::isfinite(bytes)) return std::nullopt;
  return bytes;
}

}  // namespace laptime::hlo
