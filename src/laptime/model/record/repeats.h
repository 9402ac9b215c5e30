// The records of one configuration, which are repeats of one another.
#pragma once

#include "laptime/model/record/record.h"

namespace laptime {

struct Repeats {
  std::string name;
  std::vector<RunRecord> records;  ///< At least one.
  Warnings warnings;               ///< For whoever takes it as one run.
  std::string code_in_sweep;       ///< Only if other points of its sweep ran other code.

  [[nodiscard]] std::vector<const RunRecord*> passed() const;
  /// Those, or else the first.
  [[nodiscard]] std::vector<const RunRecord*> usable() const;
  /// The first that passed, or else the first.
  [[nodiscard]] const RunRecord& typical() const;
};

}  // namespace laptime
