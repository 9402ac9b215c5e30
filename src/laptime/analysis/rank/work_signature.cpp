#include "laptime/analysis/rank/work_signature.h"

#include "laptime/model/trace/dtype.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

constexpr std::array kCopyNames{"memcpy", "memcpy_h2d", "memcpy_d2h", "memcpy_d2d", "memcpy_p2p"};

/// Settles the category of compute whose operator is an `operation` and whose kernel a `kernel`.
Category compute_category(Category operation, Category kernel, Phase phase) {
  const Category category = operation == Category::kOther ? kernel : operation;
  return phase == Phase::kOptimiser && !is_matrix(category) ? Category::kOptimiser : category;
}

}  // namespace

WorkFacts host_collective_facts(const Annotation& span) {
  return {.name = span.name,
          .category = Category::kComm,
          .owner = span.name,
          .arguments = span.arguments};
}

WorkFacts WorkDescriber::facts(Row row, Category category, const Call* launch,
                               const Context& context) const {
  const Work& work = trace_.work[row];
  WorkFacts facts{work.name, category, work.kind, context.phase};
  facts.instruction = work.instruction;
  const Row owner = tier_of(category) == Tier::kCompute ? context.owner : context.inner;
  if (owner != kNoRow) {
    facts.owner = trace_.operators[owner].name;
    facts.arguments = trace_.operators[owner].arguments;
    facts.owner_is_forward = context.owner_is_forward;
  }
  if (category == Category::kCopy) {
    facts.bytes = work.bytes;
    facts.direction = work.direction;
    facts.pageable = work.pageable;
  }
  if (category != Category::kComm) return facts;
  facts.collective = collectives_.of_work(row);
  const Row around = launch == nullptr ? kNoRow : annotations_.around(*launch);
  if (around != kNoRow && trace_.annotations[around].role == AnnotationRole::kCollective) {
    facts.owner = trace_.annotations[around].name;
    facts.arguments = trace_.annotations[around].arguments;
  }
  return facts;
}

Operation WorkDescriber::describe_collective(const WorkFacts& facts) const {
  const std::span<const Collective> batch = collectives_[facts.collective];
  const BatchTotals totals = batch_totals(trace_, batch);
  const std::string kernel = short_kernel_name(trace_.text(facts.name));
  Operation operation{{Category::kComm, totals.operation}};
  const std::string_view compiled = trace_.instruction(facts.instruction).operation.operation;
  for (const std::string_view name :
       {compiled, trace_.text(facts.owner), std::string_view(kernel)}) {
    if (operation.operation.empty()) operation.operation = collective_name(name);
  }
  if (operation.operation.empty()) operation.operation = kernel;
  if (totals.elements) {
    operation.shapes = {{*totals.elements}};
    operation.dtype = trace_.text(batch[0].dtype);
  } else if (const auto input = Inputs(*trace_.symbols, facts.arguments).tensor(0)) {
    operation.shapes = {{element_count(input->dims).value_or(0)}};
    operation.dtype = input->dtype;
  }
  return operation;
}

Operation WorkDescriber::describe_copy(const WorkFacts& facts) const {
  Operation operation{{Category::kCopy, kCopyNames.at(index_of(facts.direction))}};
  std::int64_t bytes = facts.bytes;
  const Operation& compiled = trace_.instruction(facts.instruction).operation;
  if (bytes < 0 && compiled.category == Category::kElementwise && compiled.cost.bytes < 0x1p62) {
    // In a graph a copy is a kernel, which has no size. Its instruction reads and writes as much.
    bytes = compiled.cost.bytes ? static_cast<std::int64_t>(*compiled.cost.bytes / 2) : -1;
  }
  if (bytes < 0 && neutral_name(trace_.text(facts.owner)) == "copy") {
    const auto target = Inputs(*trace_.symbols, facts.arguments).tensor(0);
    const double size = target ? target->bytes().value_or(-1) : -1;
    bytes = size < 0x1p62 ? static_cast<std::int64_t>(size) : -1;
  }
  if (bytes >= 0) {
    operation.shapes = {{bytes}};
    operation.dtype = kBytesDtype;
    operation.cost = {0, static_cast<double>(bytes)};
  }
  if (facts.pageable) operation.variant = "pageable";
  return operation;
}

Operation WorkDescriber::describe(const WorkFacts& facts) const {
  if (facts.category == Category::kComm) return describe_collective(facts);
  if (facts.category == Category::kCopy) return describe_copy(facts);
  Operation operation;
  if (const Operation& compiled = trace_.instruction(facts.instruction).operation;
      !compiled.operation.empty() && tier_of(compiled.category) == Tier::kCompute) {
    operation = compiled;
  } else if (facts.owner != StringId{} &&
             belongs_to_operator(trace_.text(facts.owner), facts.category)) {
    operation = describe_operator(trace_.text(facts.owner), {*trace_.symbols, facts.arguments},
                                  {trace_.text(facts.name), facts.category});
    // A memset only prepares for the kernel that does the work, unless the work is to fill.
    if (facts.kind == WorkKind::kMemset && operation.cost.flops != 0) operation.cost = {};
    if (facts.owner_is_forward) operation = as_attention_gradient(operation);
  } else if (facts.kind == WorkKind::kMemset) {
    operation.operation = "memset";
  } else {
    operation.operation = neutral_name(short_kernel_name(trace_.text(facts.name)));
  }
  operation.category = compute_category(operation.category, facts.category, facts.phase);
  return operation;
}

}  // namespace laptime
