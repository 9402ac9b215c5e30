#include "laptime/commands/export/exporters/chrome_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "laptime/model/profile/labels.h"

namespace laptime {

std::string microseconds_text(Nanos time) {
  const Nanos::rep size = abs(time).count();
  return fmt::format("{}{}.{:03}", time < 0ns ? "-" : "", size / 1000, size % 1000);
}

const std::string& ChromeText::string(StringId id) {
  std::string& text = strings_[index_of(id)];
  if (text.empty()) text = json_string(symbols_.strings[id]);
  return text;
}

const std::string& ChromeText::inputs(ArgumentsId id) {
  constexpr std::size_t kMaxKeptInputs = 30'000;
  if (inputs_.size() > kMaxKeptInputs) inputs_.clear();
  std::string& text = inputs_[id];
  if (!text.empty() || id == ArgumentsId{}) return text;
  const auto list = [](const Shape& dims) { return fmt::format("[{}]", fmt::join(dims, ",")); };
  std::vector<std::string> dims;
  std::vector<std::string> types;
  std::vector<std::string> strides;
  std::vector<std::string> values;
  for (const Argument& argument : symbols_.arguments[id]) {
    if (argument.kind == ArgumentKind::kTensorList) {
      dims.emplace_back("[]");  // a Trace does not keep the shapes within a list
      types.emplace_back(R"("TensorList")");
    } else if (argument.kind == ArgumentKind::kScalar) {
      dims.push_back(list(argument.dims));
      types.emplace_back(R"("Scalar")");
    } else {
      dims.push_back(list(argument.dims));
      types.push_back(json_string(argument.dtype));
    }
    strides.push_back(list(argument.strides));
    values.push_back(json_string(argument.value));
  }
  text = fmt::format(
      R"(,"Input Dims":[{}],"Input type":[{}],"Input Strides":[{}],"Concrete Inputs":[{}])",
      fmt::join(dims, ","), fmt::join(types, ","), fmt::join(strides, ","), fmt::join(values, ","));
  return text;
}

const std::string& ChromeText::instruction(InstructionId id) {
  std::string& text = instructions_[index_of(id)];
  if (!text.empty() || id == InstructionId{}) return text;
  const Instruction& instruction = symbols_.instructions[index_of(id)];
  text = fmt::format(R"(,"operation":{},"scope":{},"source":{})",
                     json_string(label(instruction.operation)),
                     json_string(scope_label(instruction.scope)), json_string(instruction.source));
  return text;
}

const std::string& ChromeText::collective(CollectiveId id) {
  std::string& text = collectives_[index_of(id)];
  if (!text.empty() || id == CollectiveId{}) return text;
  const Collective& collective = symbols_.collectives[id][0];
  const auto add_text = [&](const char* key, StringId value) {
    if (value != StringId{}) text += fmt::format(R"(,"{}":{})", key, string(value));
  };
  // A number below `min_known` was not recorded.
  const auto add_number = [&](const char* key, std::int64_t value, std::int64_t min_known) {
    if (value >= min_known) text += fmt::format(R"(,"{}":{})", key, value);
  };
  add_text("Collective name", collective.name);
  add_text("dtype", collective.dtype);
  add_number("In msg nelems", collective.elements_in, 0);
  add_number("Out msg nelems", collective.elements_out, 0);
  add_number("Group size", collective.group_size, 1);
  add_text("Process Group Name", collective.group);
  add_text("Process Group Description", collective.group_description);
  const bool is_send = symbols_.strings[collective.name] == "send";
  add_number(is_send ? "Dst Rank" : "Src Rank", collective.peer, 0);
  text += fmt::format(R"(,"Process Group Ranks":"[{}]")",
                      fmt::join(symbols_.ranks[collective.group_ranks], ", "));
  return text;
}

}  // namespace laptime
