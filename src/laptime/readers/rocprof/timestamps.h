// Reads a CSV file's timestamps, and notices where a spreadsheet has rounded them.
#pragma once

#include "laptime/readers/common/finish.h"

namespace laptime::rocprof {

class Timestamps {
 public:
  /// Parses one row's times. `line` is the row's number, for messages.
  std::optional<Interval> read(std::string_view start, std::string_view end, std::size_t line);

  /// Returns the interval from the earliest start to the latest, or nothing if no times were read.
  [[nodiscard]] std::optional<Interval> starts() const;

  /// Returns a warning if the times seem to have been rounded. Throws if they are plainly unusable:
  /// rounded to a microsecond or more, and either in scientific notation or mostly of no length.
  [[nodiscard]] std::optional<Warning> check_rounding() const;

 private:
  std::int64_t unit_ = 1'000'000'000'000'000'000;  // the largest power of ten that divides them all
  Interval starts_{kLatestTime, kEarliestTime};
  std::size_t rows_ = 0;
  std::size_t empty_rows_ = 0;  // whose start and end are equal
  bool scientific_ = false;
  std::string example_;
};

}  // namespace laptime::rocprof
