#include "laptime/readers/rocprof/timestamps.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/io/csv.h"
#include "laptime/base/units.h"

namespace laptime::rocprof {
namespace {

// Spreadsheets keep 15 digits. The clock of a host that has been up for 12 days has 16.
constexpr Nanos kMinTimeOf16Digits{1'000'000'000'000'000};
// Fewer rows may all be round by chance, and smaller times were not read from a host's clock.
constexpr std::size_t kMinRows = 8;
constexpr Nanos kMinUptime = 1000s;
// Short kernels take about a microsecond, so rounding to that can erase them.
constexpr Nanos kUnusableRounding = 1us;

}  // namespace

std::optional<Interval> Timestamps::read(std::string_view start, std::string_view end,
                                         std::size_t line) {
  const auto first = parse_written_integer(start);
  const auto last = parse_written_integer(end);
  if (!first || !last) return std::nullopt;
  const auto times = checked_times(first->value, last->value);
  if (!times || times->start == 0ns) return times;
  while (unit_ > 1 && (first->value % unit_ != 0 || last->value % unit_ != 0)) unit_ /= 10;
  starts_ = {std::min(starts_.start, times->start), std::max(starts_.end, times->start)};
  if (first->scientific || last->scientific) scientific_ = true;
  if (rows_ == 0) example_ = fmt::format("{} in row {}", start, line);
  ++rows_;
  if (times->empty()) ++empty_rows_;
  return times;
}

std::optional<Interval> Timestamps::starts() const {
  if (rows_ == 0) return std::nullopt;
  return starts_;
}

std::optional<Warning> Timestamps::check_rounding() const {
  if (rows_ == 0 || unit_ == 1) return std::nullopt;
  const std::string loss = fmt::format(
      "its timestamps lost digits, as when a spreadsheet saves them: all are rounded to {} ({})",
      format_time(Nanos{unit_}), example_);
  const bool mostly_empty = 2 * empty_rows_ > rows_;
  if (Nanos{unit_} >= kUnusableRounding && (scientific_ || mostly_empty)) {
    throw Error(loss + "; use the file that rocprofv3 wrote, or import those columns as text");
  }
  const bool beyond_chance = rows_ >= kMinRows && starts_.end >= kMinUptime;
  if (!scientific_ && !beyond_chance && starts_.end < kMinTimeOf16Digits) return std::nullopt;
  return Warning{"rounded-times", loss};
}

}  // namespace laptime::rocprof
