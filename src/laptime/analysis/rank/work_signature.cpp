#include "laptime/analysis/rank/work_signature.h"

#include "laptime/model/trace/dtype.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

constexpr std::array kCopyNames{"memcpy", "memcpy_h2d", "memcpy_d2h", "memcpy_d2d", "memcpy_p2p"};

// A larger size comes from damaged shapes, and may not fit in an integer.
constexpr double kMaxCopyBytes = 0x1p62;

/// Chooses the category of compute from those of its operator and its kernel. The operator's wins.
Category compute_category(Category operation, Category kernel, Phase phase) {
  const Category category = operation == Category::kOther ? kernel : operation;
  if (phase == Phase::kOptimiser && !is_matrix(category)) return Category::kOptimiser;
  return category;
}

}  // namespace

WorkKey host_collective_key(const Annotation& span) {
  return {.name = span.name,
          .category = Category::kComm,
          .owner = span.name,
          .arguments = span.arguments};
}

Operation describe_kernel(const WorkKey& key, std::string_view kernel, std::string_view owner,
                          const Inputs& inputs) {
  Operation operation;
  if (!owner.empty() && belongs_to_operator(owner, key.category)) {
    operation = describe_operator(owner, inputs, {kernel, key.category});
    // A memset only prepares for the kernel that does the work, unless the work is to fill.
    if (key.kind == WorkKind::kMemset && operation.cost.flops != 0) operation.cost = {};
    if (key.owner_is_forward) operation = as_attention_gradient(operation);
  } else if (key.kind == WorkKind::kMemset) {
    operation.operation = "memset";
  } else {
    operation.operation = neutral_name(short_kernel_name(kernel));
  }
  return operation;
}

WorkKey WorkDescriber::key_of(Row row, Category category, const std::optional<Call>& launch,
                              const Context& context) const {
  const Work& work = trace_.work[row];
  WorkKey key{work.name, category, work.kind, context.phase};
  key.instruction = work.instruction;
  Row owner = context.inner;
  if (tier_of(category) == Tier::kCompute) owner = context.owner;
  if (owner != kNoRow) {
    key.owner = trace_.operators[owner].name;
    key.arguments = trace_.operators[owner].arguments;
    key.owner_is_forward = context.owner_is_forward;
  }
  if (category == Category::kCopy) {
    key.bytes = work.bytes;
    key.direction = work.direction;
    key.pageable = work.pageable;
  }
  if (category != Category::kComm) return key;
  key.collective = collectives_.of_work(row);
  if (!launch) return key;
  const Row around = annotations_.around(*launch);
  if (around != kNoRow && trace_.annotations[around].role == AnnotationRole::kCollective) {
    key.owner = trace_.annotations[around].name;
    key.arguments = trace_.annotations[around].arguments;
  }
  return key;
}

Operation WorkDescriber::describe_collective(const WorkKey& key) const {
  const std::span<const Collective> batch = collectives_[key.collective];
  const BatchTotals totals = batch_totals(trace_, batch);
  const std::string kernel = short_kernel_name(trace_.text(key.name));
  Operation operation{{Category::kComm, totals.operation}};
  const std::string_view compiled = trace_.instruction(key.instruction).operation.operation;
  for (const std::string_view name : {compiled, trace_.text(key.owner), std::string_view(kernel)}) {
    if (operation.operation.empty()) operation.operation = collective_name(name);
  }
  if (operation.operation.empty()) operation.operation = kernel;
  if (totals.elements) {
    operation.shapes = {{*totals.elements}};
    operation.dtype = trace_.text(batch[0].dtype);
  } else if (const auto input = Inputs(*trace_.symbols, key.arguments).tensor(0)) {
    operation.shapes = {{element_count(input->dims).value_or(0)}};
    operation.dtype = input->dtype;
  }
  return operation;
}

Operation WorkDescriber::describe_copy(const WorkKey& key) const {
  Operation operation{{Category::kCopy, kCopyNames.at(index_of(key.direction))}};
  std::int64_t bytes = key.bytes;
  const Operation& compiled = trace_.instruction(key.instruction).operation;
  if (bytes < 0 && compiled.category == Category::kElementwise) {
    // In a graph a copy is a kernel, which has no size. Its instruction reads and writes as much.
    const std::optional<double> moved = compiled.cost.bytes;
    if (moved && *moved < kMaxCopyBytes) bytes = static_cast<std::int64_t>(*moved / 2);
  }
  if (bytes < 0 && neutral_name(trace_.text(key.owner)) == "copy") {
    if (const auto target = Inputs(*trace_.symbols, key.arguments).tensor(0)) {
      const std::optional<double> size = target->bytes();
      if (size && *size < kMaxCopyBytes) bytes = static_cast<std::int64_t>(*size);
    }
  }
  if (bytes >= 0) {
    operation.shapes = {{bytes}};
    operation.dtype = kBytesDtype;
    operation.cost = {0, static_cast<double>(bytes)};
  }
  if (key.pageable) operation.variant = "pageable";
  return operation;
}

Operation WorkDescriber::describe(const WorkKey& key) const {
  if (key.category == Category::kComm) return describe_collective(key);
  if (key.category == Category::kCopy) return describe_copy(key);
  Operation operation;
  const Operation& compiled = trace_.instruction(key.instruction).operation;
  if (!compiled.operation.empty() && tier_of(compiled.category) == Tier::kCompute) {
    operation = compiled;
  } else {
    operation = describe_kernel(key, trace_.text(key.name), trace_.text(key.owner),
                                {*trace_.symbols, key.arguments});
  }
  operation.category = compute_category(operation.category, key.category, key.phase);
  return operation;
}

}  // namespace laptime
