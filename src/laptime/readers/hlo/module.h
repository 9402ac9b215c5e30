// A compiled XLA program, with only what is needed to say what each instruction does.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "laptime/model/trace/tensor.h"

namespace laptime::hlo {

struct Array : Tensor {
  bool on_host = false;
};

/// For the left operand, and for the right.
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

/// A figure for each spatial axis.
struct Window {
  Shape stride;
  Shape padding;
  Shape dilation;
  Shape input_dilation;
};

/// The sets of devices that each run a collective among themselves; 0 if not known.
struct ReplicaGroups {
  std::int64_t count = 0;
  std::int64_t size = 0;
};

struct Op {
  std::string name;
  std::string opcode;
  std::vector<Array> results;         ///< Those of a tuple, in order.
  std::vector<std::size_t> operands;  ///< Earlier ops of its computation.
  std::vector<std::size_t> called;    ///< Earlier computations.
  std::string target;                 ///< Of a custom call.
  std::string config;                 ///< The back end's, as JSON.
  std::string path;                   ///< "jit(step)/jvp(mlp)/dot_general"
  std::string source;
  std::string twin;  ///< The name of an op that does just the same, and so may share its kernel.
  DotAxes dot;
  ConvolutionAxes convolution;
  Window window;
  ReplicaGroups groups;

  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> opcodes) const {
    return std::ranges::find(opcodes, opcode) != opcodes.end();
  }
  /// Its time is that of the ops in the computations that it calls.
  [[nodiscard]] bool is_control_flow() const { return is_any({"while", "conditional", "call"}); }
};

struct Computation {
  std::vector<Op> ops;  ///< At least one.
  std::size_t root = 0;
  std::vector<std::size_t> schedule;

  /// The first result of one of an op's operands; null if there is none.
  [[nodiscard]] const Array* input(const Op& op, std::size_t position) const {
    if (position >= op.operands.size()) return nullptr;
    const std::vector<Array>& results = ops[op.operands[position]].results;
    return results.empty() ? nullptr : results.data();
  }
};

struct Module {
  std::vector<Computation> computations;  ///< At least one.
  std::size_t entry = 0;
};

/// From a serialised HloProto; nothing if that is damaged.
std::optional<Module> parse_module(std::string_view bytes);

/// From one line of HLO text, as a TPU names its events: the op, after a parameter for each of its
/// operands. Nothing for any other text.
std::optional<Computation> parse_op_text(std::string_view text);

/// The neutral name of an element type, from XLA's: "f32" is "fp32".
std::string neutral_type(std::string_view name);

/// With strides, if `minor_to_major` orders its axes. It has no dims if they are impossible.
Array make_array(std::string dtype, Shape dims, const Shape& minor_to_major,
                 std::int64_t memory_space);

}  // namespace laptime::hlo
