// A compiled XLA program, with only what is needed to say what each instruction does.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <string_view>

#include "laptime/base/pool.h"
#include "laptime/model/trace/tensor.h"

namespace laptime::hlo {

/// XLA's number for the memory space of the host.
constexpr std::int64_t kHostMemorySpace = 5;

struct Array : Tensor {
  bool on_host = false;
  std::optional<double> stored_bytes;  ///< What `bytes()` gives, which is slow to look up.
};

/// The axes of a product. Each member has the left operand's, and then the right one's.
struct DotAxes {
  std::array<Shape, 2> contracting;
  std::array<Shape, 2> batch;
};

/// Axes in PyTorch's order: (N, C, spatial...), and for the kernel (O, I, spatial...).
struct ConvolutionAxes {
  Shape input;
  Shape kernel;
  Shape output;
};

/// A convolution's window. Each member has a value for each spatial axis.
struct Window {
  Shape stride;
  Shape padding;
  Shape dilation;
  Shape input_dilation;
};

/// The sets of devices that each run a collective among themselves. Both members are 0 if unknown.
struct ReplicaGroups {
  std::int64_t count = 0;
  std::int64_t size = 0;
};

/// What only products and convolutions have.
struct Geometry {
  DotAxes dot;
  ConvolutionAxes convolution;
  Window window;
};

/// A large program has a million ops, so an op owns nothing. Its views are of its module's Storage.
struct Op {
  std::string_view name;
  std::string_view opcode;
  std::span<const Array> results;           ///< A tuple is flattened, in order.
  std::span<const std::uint32_t> operands;  ///< Indexes of earlier ops in the same computation.
  std::span<const std::uint32_t> called;    ///< Indexes of earlier computations in the module.
  std::string_view target;                  ///< The function that a custom call runs.
  std::string_view config;                  ///< The backend's configuration, as JSON.
  std::string_view path;                    ///< "jit(step)/jvp(mlp)/dot_general"
  std::string_view source;
  /// The name of an identical op, whose kernel this one may share.
  std::string_view deduplicated_name;
  const Geometry* geometry = nullptr;  ///< Null if the op has none.
  ReplicaGroups groups;

  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> opcodes) const {
    return std::ranges::find(opcodes, opcode) != opcodes.end();
  }
  /// The time of such an op is that of the ops in the computations that it calls.
  [[nodiscard]] bool is_control_flow() const { return is_any({"while", "conditional", "call"}); }
};

struct Computation {
  std::vector<Op> ops;  ///< Never empty.
  std::size_t root = 0;
  std::vector<std::uint32_t> schedule;  ///< Indexes of the ops, in the order in which they run.

  /// Returns the first result of the operand at `position`, or null if there is none.
  [[nodiscard]] const Array* input(const Op& op, std::size_t position) const {
    if (position >= op.operands.size()) return nullptr;
    const std::span<const Array> results = ops[op.operands[position]].results;
    return results.empty() ? nullptr : results.data();
  }
};

/// Holds what ops refer to. Nothing in it moves, and equal texts or lists are kept once.
class Storage {
 public:
  std::string_view keep(std::string_view text) { return texts_[texts_.intern(text)]; }
  std::span<const std::uint32_t> keep(std::span<const std::uint32_t> indexes) {
    return indexes_[indexes_.intern(indexes)];
  }
  std::span<const Array> keep(std::vector<Array> arrays) {
    return arrays_.emplace_back(std::move(arrays));
  }
  Geometry& add_geometry() { return geometries_.emplace_back(); }

 private:
  StringPool texts_;
  Pool<std::uint32_t, std::uint32_t> indexes_;
  std::deque<std::vector<Array>> arrays_;
  std::deque<Geometry> geometries_;
};

struct Module {
  std::vector<Computation> computations;  ///< Never empty.
  std::size_t entry = 0;
  std::unique_ptr<Storage> storage;
};

/// Parses a serialised HloProto. Returns nothing if it is damaged.
std::optional<Module> parse_module(std::string_view bytes);

/// Parses one line of HLO text, which is how a TPU names its events. The computation has a
/// parameter for each operand, and then the op. It refers to both `text` and `storage`. Returns
/// nothing for any other text.
std::optional<Computation> parse_op_text(std::string_view text, Storage& storage);

/// The array has strides if `minor_to_major` is a valid order of its axes. If its dims are negative
/// or impossibly large, it is left empty.
Array make_array(std::string dtype, Shape dims, const Shape& minor_to_major,
                 std::int64_t memory_space);

}  // namespace laptime::hlo
