#include "laptime/readers/rocprof/timestamps.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/io/csv.h"
#include "laptime/base/units.h"

namespace laptime::rocprof {
namespace {

// Spreadsheets keep 15 digits, and a host that has been up for 12 days counts 16.
constexpr Nanos kBeyondSpreadsheets{1'000'000'000'000'000};
// Fewer rows may be round by chance, and smaller times were not read from a host's clock.
constexpr std::size_t kFewestRows = 8;
constexpr Nanos kShortestUptime = 1000s;

}  // namespace

std::optional<Interval> Timestamps::read(std::string_view start, std::string_view end,
                                         std::size_t line) {
  const auto first = parse_written_integer(start);
  const auto last = parse_written_integer(end);
  const auto times = first && last ? checked_times(first->value, last->value) : std::nullopt;
  if (!times || times->start == 0ns) return times;
  while (unit_ > 1 && (first->value % unit_ != 0 || last->value % unit_ != 0)) unit_ /= 10;
  starts_ = {std::min(starts_.start, times->start), std::max(starts_.end, times->start)};
  scientific_ = scientific_ || first->scientific || last->scientific;
  if (rows_++ == 0) example_ = fmt::format("{} in row {}", start, line);
  if (times->empty()) ++lengthless_;
  return times;
}

std::optional<Interval> Timestamps::starts() const {
  return rows_ == 0 ? std::nullopt : std::optional(starts_);
}

std::optional<Warning> Timestamps::judge() const {
  if (rows_ == 0 || unit_ == 1) return std::nullopt;
  const std::string loss = fmt::format(
      "its timestamps lost digits, as when a spreadsheet saves them: all are rounded to {} ({})",
      format_time(Nanos{unit_}), example_);
  if (Nanos{unit_} >= 1us && (scientific_ || 2 * lengthless_ > rows_)) {
    throw Error(loss + "; use the file that rocprofv3 wrote, or import those columns as text");
  }
  const bool beyond_chance = rows_ >= kFewestRows && starts_.end >= kShortestUptime;
  if (!scientific_ && !beyond_chance && starts_.end < kBeyondSpreadsheets) return std::nullopt;
  return Warning{"rounded-times", loss};
}

}  // namespace laptime::rocprof
