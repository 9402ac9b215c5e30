// One call of an operator whose inputs are of several types, and the line that it becomes.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "support/checks.h"

namespace laptime::test {

/// A tensor, or a scalar as Python prints it. By default, None.
struct Input {
  std::string type;
  Shape dims;
  std::string value;
};

/// By position; those that are left out are None.
using OperatorCall = std::map<std::size_t, Input>;

inline Input bf16(const Shape& dims) {
  return {"c10::BFloat16", dims};
}
inline Input fp8(const Shape& dims) {
  return {"c10::Float8_e4m3fn", dims};
}
inline Input int32(const Shape& dims) {
  return {"int", dims};
}
inline Input uint8(const Shape& dims) {
  return {"unsigned char", dims};
}
inline Input scalar(const std::string& value) {
  return {"Scalar", {}, value};
}

/// The operator's arguments, for TraceBuilder::op.
inline std::string recorded(OperatorCall call) {
  Strings dims;
  Strings types;
  Strings values;
  const std::size_t count = call.rbegin()->first + 1;
  for (std::size_t position = 0; position < count; ++position) {
    const Input& input = call[position];
    dims.push_back(fmt::format("[{}]", fmt::join(input.dims, ", ")));
    types.push_back(input.type);
    values.push_back(input.value);
  }
  return fmt::format(R"("Input Dims": [{}], "Input type": ["{}"], "Concrete Inputs": ["{}"])",
                     join(dims, ", "), join(types, "\", \""), join(values, "\", \""));
}

inline Line line_of_call(const std::string& name, const OperatorCall& call,
                         const std::string& kernel = "k") {
  const Job job = TraceBuilder()
                      .op(name, 0us, 5us, recorded(call))
                      .launch(1us)
                      .kernel(kernel, 2us, 100us)
                      .job();
  return job.ledger.lines.at(0);
}

}  // namespace laptime::test
