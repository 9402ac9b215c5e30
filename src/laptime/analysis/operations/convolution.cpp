// The shapes and cost of convolutions of one to three dimensions, forward and backward.
#include <array>
#include <cmath>

#include "laptime/analysis/operations/families.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

/// The positions of one operator's inputs. Only a backward operator has a gradient.
struct ConvolutionForm {
  std::string_view name;
  std::size_t input;
  std::size_t weight;
  /// The other settings follow the stride. Front ends and back ends order them otherwise, but are
  /// described by the aten::convolution beside them.
  std::size_t stride = kNotGiven;
  std::size_t gradient = kNotGiven;
};

enum Setting : std::size_t {
  kStride,
  kPadding,
  kDilation,
  kTransposed,
  kOutputPadding,
  kGroups,
  kMask
};

constexpr auto kConvolutionForms = std::to_array<ConvolutionForm>({
    {"aten::convolution", 0, 1, 3},
    {"aten::_convolution", 0, 1, 3},
    {"aten::convolution_backward", 1, 2, 4, 0},
    {"aten::conv1d", 0, 1},
    {"aten::conv2d", 0, 1},
    {"aten::conv3d", 0, 1},
    {"aten::conv_transpose1d", 0, 1},
    {"aten::conv_transpose2d", 0, 1},
    {"aten::conv_transpose3d", 0, 1},
    {"aten::cudnn_convolution", 0, 1},
    {"aten::miopen_convolution", 0, 1},
    {"aten::mkldnn_convolution", 0, 1},
    {"aten::cudnn_convolution_backward", 0, 2, kNotGiven, 1},
    {"aten::miopen_convolution_backward", 0, 2, kNotGiven, 1},
});

class Convolution {
 public:
  Convolution(const ConvolutionForm& form, const Inputs& inputs, Tensor input, Tensor weight)
      : form_(form), inputs_(inputs), input_(std::move(input)), weight_(std::move(weight)) {}

  void describe(Operation& operation) const {
    operation.shapes = {input_.dims, weight_.dims};
    operation.dtype = input_.dtype;
    operation.layout = layout_text({input_, weight_});
    if (transposed()) add_variant(operation, "transposed");
    add_setting(operation, "stride", kStride, 1);
    add_setting(operation, "pad", kPadding, 0);
    add_setting(operation, "dilation", kDilation, 1);
    double passes = 1;  // in backward, one for each gradient that is computed
    if (form_.gradient != kNotGiven) {
      const std::optional<Shape> mask = setting(kMask);
      if (!mask || mask->size() != 3) return;
      passes = 2;
      if ((*mask)[0] == 0) {
        add_variant(operation, "no input gradient");
        --passes;
      }
      if ((*mask)[1] == 0) {
        add_variant(operation, "no weight gradient");
        --passes;
      }
    }

    const std::optional<double> outputs = output_elements();
    const std::optional<double> size = dtype_size(input_.dtype);
    if (!outputs || !size) return;
    // Each element of the output (the input, if transposed) is multiplied with one filter.
    const double filter = product(std::span(weight_.dims).subspan(1));
    const double positions = transposed() ? input_.elements() : *outputs;
    operation.cost.flops = passes * 2 * filter * positions;
    operation.cost.bytes = *size * (*outputs + passes * (input_.elements() + weight_.elements()));
  }

 private:
  [[nodiscard]] std::optional<Shape> setting(Setting which) const {
    return inputs_.integers(form_.stride + which);
  }
  [[nodiscard]] bool transposed() const { return setting(kTransposed) == Shape{1}; }

  void add_setting(Operation& operation, const char* name, Setting which,
                   std::int64_t usual) const {
    const std::optional<Shape> values = setting(which);
    if (!values || std::ranges::count(*values, usual) == std::ssize(*values)) return;
    Shape shown = *values;
    const bool is_uniform = std::ranges::count(shown, shown.front()) == std::ssize(shown);
    if (is_uniform) shown.resize(1);
    add_variant(operation, name + (" " + shapes_text({shown})));
  }

  /// Returns a setting along one axis, or NaN if it is unknown. A single value applies to every
  /// axis.
  [[nodiscard]] double along(Setting which, std::size_t axis) const {
    const std::optional<Shape> values = setting(which);
    if (!values) return NAN;
    return static_cast<double>((*values)[std::min(axis, values->size() - 1)]);
  }

  [[nodiscard]] std::optional<double> output_elements() const {
    if (const auto gradient = inputs_.tensor(form_.gradient)) return gradient->elements();
    const std::size_t rank = input_.dims.size();
    if (rank < 3 || weight_.dims.size() != rank || along(kStride, 0) <= 0) return std::nullopt;
    auto channels = static_cast<double>(weight_.dims[0]);
    if (transposed()) channels = static_cast<double>(weight_.dims[1]) * along(kGroups, 0);
    double elements = static_cast<double>(input_.dims[0]) * channels;
    for (std::size_t axis = 0; axis + 2 < rank; ++axis) {
      const auto size = static_cast<double>(input_.dims[axis + 2]);
      const double dilated_filter =
          along(kDilation, axis) * static_cast<double>(weight_.dims[axis + 2] - 1) + 1;
      const double padding = 2 * along(kPadding, axis);
      const double stride = std::max(along(kStride, axis), 1.0);
      if (transposed()) {
        elements *= (size - 1) * stride - padding + dilated_filter + along(kOutputPadding, axis);
      } else {
        elements *= std::floor((size + padding - dilated_filter) / stride) + 1;
      }
    }
    if (!std::isfinite(elements) || elements < 0) return std::nullopt;
    return elements;
  }

  const ConvolutionForm& form_;
  const Inputs& inputs_;
  Tensor input_;
  Tensor weight_;
};

}  // namespace

std::optional<Operation> describe_convolution(std::string_view name, const Inputs& inputs) {
  const ConvolutionForm* form = find_named(kConvolutionForms, name);
  if (form == nullptr) return std::nullopt;
  Operation operation{{Category::kConvolution,
                       form->gradient == kNotGiven ? "convolution" : "convolution_backward"}};
  const auto input = inputs.tensor(form->input);
  const auto weight = inputs.tensor(form->weight);
  if (input && weight && !weight->dims.empty()) {
    Convolution(*form, inputs, *input, *weight).describe(operation);
  }
  return operation;
}

}  // namespace laptime
