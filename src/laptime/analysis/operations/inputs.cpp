#include "laptime/analysis/operations/inputs.h"

#include "laptime/base/text.h"

namespace laptime {

const Argument* Inputs::find(std::size_t position, ArgumentKind kind) const {
  if (position >= size() || arguments_[position].kind != kind) return nullptr;
  return &arguments_[position];
}

std::optional<Tensor> Inputs::tensor(std::size_t position) const {
  const Argument* argument = find(position, ArgumentKind::kTensor);
  if (argument == nullptr) return std::nullopt;
  return Tensor{argument->dims, argument->strides, argument->dtype};
}

std::vector<Tensor> Inputs::tensors() const {
  std::vector<Tensor> all;
  for (std::size_t position = 0; position < size(); ++position) {
    auto found = tensor(position);
    if (found && !found->dims.empty()) all.push_back(std::move(*found));
  }
  return all;
}

std::optional<Shape> Inputs::list(std::size_t position) const {
  const Argument* argument = find(position, ArgumentKind::kTensorList);
  if (argument == nullptr || argument->dims.empty()) return std::nullopt;
  return argument->dims;
}

std::optional<Shape> Inputs::integers(std::size_t position) const {
  const Argument* argument = find(position, ArgumentKind::kScalar);
  if (argument == nullptr) return std::nullopt;
  std::string_view text = argument->value;
  if (consume(text, "[") && text.ends_with(']')) text.remove_suffix(1);
  Shape numbers;
  for (std::string_view word : split(text, ',')) {
    word = trim(word);
    if (word == "True") word = "1";
    if (word == "False") word = "0";
    const auto number = parse_number<std::int64_t>(word);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<std::int64_t> Inputs::integer(std::size_t position) const {
  const std::optional<Shape> numbers = integers(position);
  if (!numbers || numbers->size() != 1) return std::nullopt;
  return numbers->front();
}

std::optional<bool> Inputs::flag(std::size_t position) const {
  const Argument* argument = find(position, ArgumentKind::kScalar);
  if (argument == nullptr) return std::nullopt;
  const std::string_view text = argument->value;
  if (text != "True" && text != "False") return std::nullopt;
  return text == "True";
}

std::optional<std::int64_t> Inputs::whole_number(std::size_t position) const {
  const Argument* argument = find(position, ArgumentKind::kScalar);
  if (argument == nullptr) return std::nullopt;
  return parse_number<std::int64_t>(argument->value);
}

}  // namespace laptime
