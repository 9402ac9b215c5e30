// The records of one configuration, which are repeats of one another.
#pragma once

#include "laptime/model/record/record.h"

namespace laptime {

struct Repeats {
  std::string name;
  std::vector<RunRecord> records;  ///< At least one.
  Warnings warnings;               ///< These apply when the records are taken as one run.
  std::string code_in_sweep;       ///< Only if other points of its sweep ran other code.

  [[nodiscard]] std::vector<const RunRecord*> passed() const;
  /// Returns the records that passed; or, if none did, the first record.
  [[nodiscard]] std::vector<const RunRecord*> usable() const;
  /// Returns the first record that passed; or, if none did, the first record.
  [[nodiscard]] const RunRecord& typical() const;
};

}  // namespace laptime
