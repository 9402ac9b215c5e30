// Parses one drawing of a tqdm bar, and judges from its words what the bar counts:
//   Epoch 1:  45%|####  | 90/200 [01:30<01:50,  1.00s/it, loss=2.1]
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace laptime::logs {

struct BarDrawing {
  std::string prefix;  ///< All that stands before the percentage, with any launcher's prefix.
  /// The words of its description, without figures: "train epoch". All drawings of a loop share it.
  std::string name;
  std::optional<std::int64_t> epoch;
  std::int64_t count = 0;
  std::int64_t total = 0;
  double seconds = 0;   ///< The elapsed time, rounded down.
  std::string postfix;  ///< The rate, and any figures after it.
};

/// Returns the drawings in a line. There are several if its carriage returns were lost.
std::vector<BarDrawing> bars_in(std::string_view line);

/// What a bar counts, from the weakest evidence of training to the strongest.
enum class BarKind : std::uint8_t {
  kOtherWork,
  kUnknown,
  kLoopWithLoss,  ///< It shows a training loss, and names no work.
  kTraining,      ///< Its description says so, or it shows a loss and a learning rate.
};

BarKind classify_bar(const BarDrawing& bar);

/// Tells whether the bar says that it counts steps or batches. "Training" alone does not say that.
bool names_its_steps(const BarDrawing& bar);

}  // namespace laptime::logs
