// Convolutions of one to three dimensions, forward and backward.
#include <array>

#include "laptime/analysis/operations/families.h"

namespace laptime {
namespace {

constexpr std::size_t kNotGiven = 99;

struct ConvolutionForm {
  std::string_view name;
  bool backward;
  std::size_t input;
  std::size_t weight;
  /// Padding, dilation, transposed, output padding and groups follow the stride. The front ends and
  /// back ends, which order them otherwise, are described by the aten::convolution beside them.
  std::size_t stride;
};

constexpr auto kForms = std::to_array<ConvolutionForm>({
    {"aten::convolution", false, 0, 1, 3},
    {"aten::_convolution", false, 0, 1, 3},
    {"aten::convolution_backward", true, 1, 2, 4},
    {"aten::conv1d", false, 0, 1, kNotGiven},
    {"aten::conv2d", false, 0, 1, kNotGiven},
    {"aten::conv3d", false, 0, 1, kNotGiven},
    {"aten::conv_transpose1d", false, 0, 1, kNotGiven},
    {"aten::conv_transpose2d", false, 0, 1, kNotGiven},
    {"aten::conv_transpose3d", false, 0, 1, kNotGiven},
    {"aten::cudnn_convolution", false, 0, 1, kNotGiven},
    {"aten::miopen_convolution", false, 0, 1, kNotGiven},
    {"aten::mkldnn_convolution", false, 0, 1, kNotGiven},
    {"aten::cudnn_convolution_backward", true, 0, 2, kNotGiven},
    {"aten::miopen_convolution_backward", true, 0, 2, kNotGiven},
});

void add_setting(Operation& operation, const char* name, const std::optional<Shape>& values,
                 std::int64_t usual) {
  if (!values || std::ranges::count(*values, usual) == std::ssize(*values)) return;
  const bool uniform = std::ranges::count(*values, values->front()) == std::ssize(*values);
  add_variant(operation, name + (" " + shapes_text({uniform ? Shape{values->front()} : *values})));
}

}  // namespace

std::optional<Operation> describe_convolution(std::string_view name, const Inputs& inputs) {
  const ConvolutionForm* form = find_named(kForms, name);
  if (form == nullptr) return std::nullopt;
  Operation operation{
      {Category::kConvolution, form->backward ? "convolution_backward" : "convolution"}};
  const auto input = inputs.tensor(form->input);
  const auto weight = inputs.tensor(form->weight);
  if (!input || !weight) return operation;
  operation.shapes = {input->dims, weight->dims};
  operation.dtype = input->dtype;
  if (inputs.integer(form->stride + 3) == 1) add_variant(operation, "transposed");
  add_setting(operation, "stride", inputs.integers(form->stride), 1);
  add_setting(operation, "pad", inputs.integers(form->stride + 1), 0);
  add_setting(operation, "dilation", inputs.integers(form->stride + 2), 1);
  return operation;
}

}  // namespace laptime
