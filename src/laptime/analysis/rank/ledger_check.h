// The invariant of a ledger, checked wherever one is made or changed.
#pragma once

#include "laptime/base/check.h"
#include "laptime/model/profile/ledger.h"

namespace laptime {

/// Checks that every nanosecond of the step is on exactly one line, and that no line's parts exceed
/// it.
inline void check_ledger(const Ledger& ledger) {
  Int128 time_of_lines = 0;
  for (const Line& line : ledger.lines) {
    time_of_lines += line.time.count();
    for_each_part_list([&](auto list, const char*) {
      Int128 time_of_parts = 0;
      for (const Part& part : line.*list) time_of_parts += part.time.count();
      CHECK(time_of_parts <= line.time.count());
    });
  }
  CHECK(time_of_lines == ledger.step.count());
}

}  // namespace laptime
