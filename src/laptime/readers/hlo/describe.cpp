#include "laptime/readers/hlo/describe.h"

#include <bit>
#include <set>

#include "laptime/base/text.h"
#include "laptime/readers/hlo/bytes.h"
#include "laptime/readers/hlo/matrix.h"

namespace laptime::hlo {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

// Real fusions nest once or twice. The limit keeps a malformed module from exhausting the stack.
constexpr int kMaxFusionDepth = 8;

// The opcodes for which PyTorch has another name.
constexpr auto kOpNames = std::to_array<Renaming>({{"multiply", "mul"},
                                                   {"subtract", "sub"},
                                                   {"divide", "div"},
                                                   {"negate", "neg"},
                                                   {"exponential", "exp"},
                                                   {"select", "where"},
                                                   {"concatenate", "cat"},
                                                   {"broadcast", "fill"},
                                                   {"logistic", "sigmoid"}});

/// How much an op says about a fusion that holds it, from least to most.
enum class Significance : std::uint8_t {
  kNone,
  kFill,
  kConvert,
  kSlice,
  kRearrange,
  kArithmetic,
  kIndexing,
  kReduction,
  kLibrary,  // or a collective
};

Significance significance_of(const Op& op) {
  if (op.is_any({"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "reshape",
                 "fusion"})) {
    return Significance::kNone;
  }
  if (op.is_any({"broadcast", "iota", "copy"})) return Significance::kFill;
  if (op.opcode == "convert") return Significance::kConvert;
  if (op.is_any({"slice", "dynamic-slice", "pad", "reverse"})) return Significance::kSlice;
  if (op.is_any({"transpose", "concatenate", "dynamic-update-slice"})) {
    return Significance::kRearrange;
  }
  if (op.is_any({"gather", "scatter"})) return Significance::kIndexing;
  if (op.is_any({"reduce", "reduce-window", "select-and-scatter", "sort", "topk", "scan"})) {
    return Significance::kReduction;
  }
  if (op.opcode == "custom-call" || !collective_of(op.opcode).empty()) {
    return Significance::kLibrary;
  }
  return Significance::kArithmetic;
}

/// Returns the number of elements in an op's largest result.
double max_elements(const Op& op) {
  double most = 0;
  for (const Array& array : op.results) most = std::max(most, array.elements());
  return most;
}

/// An op, and all the ops that are fused into it.
class FusedOps {
 public:
  struct Member {
    LocatedOp at;
    Significance significance;
  };

  FusedOps(const Module& module, LocatedOp at) : module_(module) { add(at, 0); }

  [[nodiscard]] bool has(std::string_view opcode) const {
    return std::ranges::any_of(ops, [&](const Member& one) { return one.at.op->opcode == opcode; });
  }

  /// Returns the most significant op, or the last of several that are equally so.
  [[nodiscard]] LocatedOp main() const {
    const auto significance = [](const Member& one) {
      // Arithmetic on a scalar, such as an index, should not name a fusion that moves an array.
      if (one.significance == Significance::kArithmetic && max_elements(*one.at.op) <= 1) {
        return Significance::kFill;
      }
      return one.significance;
    };
    return std::ranges::max_element(ops.rbegin(), ops.rend(), {}, significance)->at;
  }

  /// Conversions do not count, so that a program has the same operations in every precision.
  [[nodiscard]] std::int64_t significant_count() const {
    return std::ranges::count_if(
        ops, [](const Member& one) { return one.significance > Significance::kConvert; });
  }

  std::vector<Member> ops;

 private:
  void add(LocatedOp at, int depth) {
    ops.push_back({at, significance_of(*at.op)});
    if (at.op->opcode != "fusion" || at.op->called.empty() || depth == kMaxFusionDepth ||
        !seen_.insert(at.op->called[0]).second) {
      return;
    }
    const Computation& fused = module_.computations[at.op->called[0]];
    if (depth == 0) ops.reserve(1 + fused.ops.size());
    for (const Op& op : fused.ops) add({&fused, &op}, depth + 1);
  }

  const Module& module_;
  std::set<std::size_t> seen_;
};

/// Returns the op that an asynchronous start, update or end stands for. Any other op is returned as
/// it is.
LocatedOp resolve_async(const Module& module, LocatedOp at) {
  while (at.op->is_any({"async-done", "async-update", "copy-done"}) && !at.op->operands.empty()) {
    const Op& start = at.computation->ops[at.op->operands[0]];
    if (!start.opcode.starts_with("async-") && start.opcode != "copy-start") break;
    at.op = &start;
  }
  if (at.op->opcode != "async-start" || at.op->called.empty()) return at;
  const Computation& wrapped = module.computations[at.op->called[0]];
  return {&wrapped, &wrapped.ops[wrapped.root]};
}

std::size_t fingerprint_of(const FusedOps& contents) {
  // A shared kernel may be called with other dims, and other bitcasts, for the same elements.
  std::size_t sum = 0;
  for (const auto& [at, significance] : contents.ops) {
    if (significance == Significance::kNone) continue;
    std::string_view type;
    if (!at.op->results.empty()) type = at.op->results[0].dtype;
    const std::hash<std::string_view> hash;
    const std::array parts{hash(at.op->opcode), hash(type),
                           std::bit_cast<std::size_t>(max_elements(*at.op))};
    sum += hash({reinterpret_cast<const char*>(parts.data()), sizeof parts});
  }
  return sum;
}

/// Describes the largest matrix operation among `contents`, with the FLOPs of all of them.
std::optional<Description> describe_products(const FusedOps& contents) {
  std::optional<Description> largest;
  std::optional<double> flops = 0;
  for (const auto& [at, significance] : contents.ops) {
    const std::optional<Operation> operation = describe_matrix(*at.computation, *at.op);
    if (!operation) continue;
    if (flops && operation->cost.flops) {
      *flops += *operation->cost.flops;
    } else {
      flops.reset();
    }
    if (!largest || operation->cost.flops > largest->operation.cost.flops) {
      largest = {*operation, at};
    }
  }
  if (largest) largest->operation.cost.flops = flops;
  return largest;
}

/// Returns the type of the largest array that a fusion reads or writes. The fusion may compute in a
/// wider type, but that costs no memory traffic.
std::optional<std::string> stored_type(LocatedOp at) {
  const Array* largest = nullptr;
  const auto consider = [&](std::span<const Array> arrays) {
    for (const Array& array : arrays) {
      if (largest == nullptr || array.stored_bytes > largest->stored_bytes) largest = &array;
    }
  };
  consider(at.op->results);
  for (const std::size_t operand : at.op->operands) consider(at.computation->ops[operand].results);
  if (largest == nullptr) return std::nullopt;
  return largest->dtype;
}

std::string plain_name(const Op& op) {
  if (op.opcode == "custom-call") {
    // Kernels that users write all have one target, and are known by their own names.
    const bool shared = contains_any(op.target, {"tpu_custom_call", "mosaic", "triton"});
    if (shared || op.target.empty()) return std::string(without_number(op.name));
    return std::string(op.target);
  }
  const auto* renamed = std::ranges::find(kOpNames, op.opcode, &Renaming::first);
  if (renamed != kOpNames.end()) return std::string(renamed->second);
  std::string name(op.opcode);
  std::ranges::replace(name, '-', '_');
  return name;
}

/// Describes contents that have no matrix operation.
Operation describe_plain(const FusedOps& contents, LocatedOp main) {
  const Op& op = *main.op;
  if (const std::string_view collective = collective_of(op.opcode); !collective.empty()) {
    return {{Category::kComm, std::string(collective)}};
  }
  if (op.is_any({"copy-start", "copy-done"})) return {{Category::kCopy, "copy"}};
  if (op.is_control_flow()) return {{Category::kOther, std::string(op.opcode)}};

  Operation operation{{Category::kElementwise, plain_name(op)}};
  // The shape is the result's, except for reductions and library calls, which go by their input.
  const Array* input = main.computation->input(op, 0);
  const bool goes_by_input = significance_of(op) >= Significance::kReduction && input != nullptr;
  const Array* subject = input;
  if (!goes_by_input && !op.results.empty()) subject = op.results.data();
  if (subject != nullptr) {
    operation.shapes = {subject->dims};
    if (subject->dims.empty()) operation.shapes = {Shape{1}};
    operation.dtype = subject->dtype;
  }
  if (op.is_any({"custom-call", "fusion"})) {
    operation.category = Category::kOther;
  } else if (op.opcode == "convert" && input != nullptr) {
    operation.operation = "copy";
    operation.variant = "from " + input->dtype;
  } else if (op.opcode == "reduce" && contents.has("rsqrt")) {
    operation.category = Category::kNorm;
    operation.operation = "norm";
  } else {
    if (significance_of(op) == Significance::kReduction) operation.category = Category::kReduction;
    if (op.opcode == "reduce" && contents.has("exponential")) {
      operation.operation = "softmax";
    } else if (contents.significant_count() > 1) {
      operation.operation.insert(0, "fused_");
    }
  }
  return operation;
}

}  // namespace

std::string_view collective_of(std::string_view opcode) {
  constexpr auto kCollectives = std::to_array<Renaming>({{"all-reduce-scatter", "reduce_scatter"},
                                                         {"all-reduce", "all_reduce"},
                                                         {"all-gather", "all_gather"},
                                                         {"reduce-scatter", "reduce_scatter"},
                                                         {"all-to-all", "all_to_all"},
                                                         {"ragged-all-to-all", "all_to_all"},
                                                         {"collective-permute", "send_recv"},
                                                         {"collective-broadcast", "broadcast"},
                                                         {"send", "send"},
                                                         {"recv", "recv"}});
  for (const auto& [prefix, name] : kCollectives) {
    if (opcode.starts_with(prefix)) return name;
  }
  return {};
}

std::string_view without_number(std::string_view name) {
  return name.substr(0, name.find('.'));
}

Description describe(const Module& module, LocatedOp at) {
  at = resolve_async(module, at);
  const FusedOps contents(module, at);
  std::optional<Description> result = describe_products(contents);
  if (!result) result = {describe_plain(contents, contents.main()), contents.main()};
  Operation& operation = result->operation;
  if (tier_of(operation.category) == Tier::kCompute && operation.category != Category::kOther) {
    operation.cost.bytes = bytes_moved(module, *at.computation, *at.op);
  }
  if (operation.category != Category::kComm && !is_matrix(operation.category) &&
      operation.variant.empty() && at.op->opcode == "fusion") {
    operation.dtype = stored_type(at).value_or(operation.dtype);
  }
  result->fingerprint = fingerprint_of(contents);
  result->only_moves =
      result->main.op->is_any({"copy", "copy-start", "slice", "dynamic-slice",
                               "dynamic-update-slice", "concatenate", "broadcast", "bitcast"});
  return *result;
}

void undo_split_k(const Module& module, LocatedOp user, Description& product) {
  // Both limits are beyond any real split. They keep the new K from overflowing.
  constexpr double kMaxParts = 1024;
  constexpr std::int64_t kMaxK = 1LL << 40;
  Operation& operation = product.operation;
  if (operation.operation != "bmm" || operation.shapes.size() != 1) return;
  Shape& shape = operation.shapes[0];  // B, M, N, K
  const double elements = laptime::product(Shape(shape.begin(), shape.end() - 1));
  for (const FusedOps::Member& member : FusedOps(module, user).ops) {
    const auto [computation, op] = member.at;
    const Array* input = computation->input(*op, 0);
    if (op->opcode != "reduce" || input == nullptr || input->elements() != elements) continue;
    // A sum that the program asked for has its own primitive in its path.
    if (!op->path.empty() && op->path != product.main.op->path) continue;
    if (max_elements(*op) < 1) continue;
    const auto parts = static_cast<std::int64_t>(std::min(elements / max_elements(*op), kMaxParts));
    if (parts < 2 || shape[0] % parts != 0 || shape[3] > kMaxK) return;
    shape = {shape[0] / parts, shape[1], shape[2], shape[3] * parts};
    if (shape[0] == 1) operation.operation = "mm";
    return;
  }
}

}  // namespace laptime::hlo
