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

/// An axis's default values, as lists that a user could type.
struct Defaults {
  std::string on_gpu;
  std::string on_cpu;  ///< If empty, as on a GPU.
  std::string smoke;   ///< For --smoke. If empty, as on the device.
};

struct Axis {
  std::string name;  ///< The name of its column.
  std::string flag;  ///< May be empty, since --axis sets any.
  std::string help;
  ParseValue parse;
  Defaults defaults;

  /// Returns the same axis with other defaults, for another operation.
  [[nodiscard]] Axis with(Defaults others) const;
  /// Leaves out empty items and repeats.
  [[nodiscard]] List parse_list(std::string_view text) const;
};

/// The values that the user chose for axes, and which defaults apply to the others.
struct Choices {
  std::map<std::string, std::string> lists;  ///< As typed, by the name of the axis.
  bool smoke = false;
  bool on_cpu = false;

  [[nodiscard]] List values(const Axis& axis) const;
};

/// Returns every combination of values. The first axis changes most slowly.
std::vector<Point> cross(const std::vector<Axis>& axes, const Choices& choices);

ParseValue whole_number(int least);
ParseValue number_between(double least, double most);
/// Parses "64MiB", "1G" or a plain count.
Value parse_bytes(std::string_view word);
/// Each of the `words` is a value, followed by its other spellings.
ParseValue one_of(std::vector<std::vector<std::string>> words);

// The axes that several operations share.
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

Pattern pattern_of(const Point& point);
bool has_backward(const Point& point);

}  // namespace laptime::bench
