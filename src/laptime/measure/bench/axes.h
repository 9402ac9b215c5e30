// The sizes and settings that an operation is measured at.
#pragma once

#include <functional>
#include <map>

#include "laptime/measure/bench/backend/random.h"
#include "laptime/measure/bench/backend/tensor.h"
#include "laptime/model/bench/point.h"

namespace laptime::bench {

/// Throws for a word that is no such value.
using ParseValue = std::function<Value(std::string_view word)>;

/// Lists as a user would type them.
struct Defaults {
  std::string on_gpu;
  std::string on_cpu;  ///< If empty, as on a GPU.
  std::string smoke;   ///< Likewise.
};

struct Axis {
  std::string name;  ///< Its column.
  std::string flag;  ///< May be empty, since --axis sets any.
  std::string help;
  ParseValue parse;
  Defaults defaults;

  /// The same axis, in another operation.
  [[nodiscard]] Axis with(Defaults others) const;
  /// Without empty items and repeats.
  [[nodiscard]] List parse_list(std::string_view text) const;
};

struct Choices {
  std::map<std::string, std::string> lists;  ///< As typed, by the name of the axis.
  bool smoke = false;
  bool on_cpu = false;

  [[nodiscard]] List values(const Axis& axis) const;
};

/// Every combination. The first axis changes most slowly.
std::vector<Point> cross(const std::vector<Axis>& axes, const Choices& choices);

ParseValue whole_number(int least);
ParseValue number_between(double least, double most);
/// "64MiB", "1G" or a plain count.
Value parse_bytes(std::string_view word);
/// Each is given with its other spellings after it.
ParseValue one_of(std::vector<std::vector<std::string>> words);

// Those that several operations have.
Axis dtype_axis();
Axis batch_axis();
Axis sequence_axis();
Axis vocabulary_axis();
Axis hidden_axis();
Axis temperature_axis();
Axis logits_axis();
Axis mask_axis();
Axis direction_axis();
Axis bytes_axis();
Axis world_axis();

DType dtype_of(const Point& point);
Pattern pattern_of(const Point& point);
bool has_backward(const Point& point);

}  // namespace laptime::bench
