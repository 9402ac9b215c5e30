// An operator's inputs, by position. Asking for one that is absent returns nothing.
#pragma once

#include "laptime/model/profile/ledger.h"
#include "laptime/model/trace/tensor.h"
#include "laptime/model/trace/trace.h"

namespace laptime {

class Inputs {
 public:
  Inputs() = default;
  Inputs(const Symbols& symbols, ArgumentsId id) : arguments_(symbols.arguments[id]) {}

  auto operator<=>(const Inputs&) const = default;

  [[nodiscard]] std::size_t size() const { return arguments_.size(); }
  [[nodiscard]] std::optional<Tensor> tensor(std::size_t position) const;
  /// Returns all tensors that have dimensions, in order.
  [[nodiscard]] std::vector<Tensor> tensors() const;
  /// For a list of tensors, returns their number and their total elements.
  [[nodiscard]] std::optional<Shape> list(std::size_t position) const;

  /// Reads a number, or a list of them; True and False are 1 and 0.
  [[nodiscard]] std::optional<Shape> integers(std::size_t position) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::size_t position) const;
  /// Reads only True or False. With `whole_number`, it tells whether a schema is the expected one.
  [[nodiscard]] std::optional<bool> flag(std::size_t position) const;
  /// Reads only an integer: no flag, list or float.
  [[nodiscard]] std::optional<std::int64_t> whole_number(std::size_t position) const;

 private:
  [[nodiscard]] const Argument* find(std::size_t position, ArgumentKind kind) const;
  std::vector<Argument> arguments_;
};

}  // namespace laptime
