// Finds the numbers in a line of text, and checks that they are in range. Each check takes and
// returns an optional, so that calls nest: as_duration(number_after(line, "time:"), 1ms).
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "laptime/base/time.h"

namespace laptime::logs {

// Units for as_amount().
constexpr double kMibUnit = 1 << 20;
constexpr double kGibUnit = 1 << 30;
constexpr double kPercentUnit = 0.01;

/// The longest step: 13 days. Thousands of such steps can still be summed in 64 bits.
constexpr double kMaxStepNs = 0x1p50;

/// Says whether "1,234" is 1 followed by other text, or 1234.
enum class Commas : std::uint8_t { kEndNumbers, kGroupThousands };

/// Removes a number, "nan" or "inf" from the front of `text`, after any spaces, and returns it.
std::optional<double> take_number(std::string_view& text, Commas commas = Commas::kEndNumbers);

/// Returns the number after the first `key` that is not the end of a longer word.
std::optional<double> number_after(std::string_view text, std::string_view key,
                                   Commas commas = Commas::kEndNumbers);

/// Returns the text after the first `key`. It is empty if there is no such key.
std::string_view text_after(std::string_view text, std::string_view key);

/// Returns the seconds in "02:03" or "1:02:03".
std::optional<double> parse_elapsed(std::string_view text);

/// Returns the place value of a number's last digit: 0.01 for "3.25".
double last_digit_of(std::string_view number);

/// Returns `number` times `unit`, if the number is finite and not negative.
std::optional<double> as_amount(std::optional<double> number, double unit = 1);
/// Returns `number`, if it is finite and above 0.
std::optional<double> as_positive_amount(std::optional<double> number);
/// Returns `number` times `unit`, if a step could take that long.
std::optional<Nanos> as_duration(std::optional<double> number, Nanos unit);
/// Returns `number`, if it is whole and not negative.
std::optional<std::int64_t> as_step_number(std::optional<double> number);
/// Does the same for a rank. An absurdly large one wraps around.
std::optional<int> as_rank(std::optional<double> number);

}  // namespace laptime::logs
