// Numbers as people type them, as tools print them, and as spreadsheets save either again.
#pragma once

#include "laptime/model/run.h"
#include "laptime/readers/results/quantity.h"

namespace laptime {

struct TypedNumber {
  std::string digits;  ///< With any "." and ",".
  std::string exponent;
  std::optional<TypedUnit> unit;

  [[nodiscard]] std::optional<char> last_mark() const;
  /// The decimal mark that it shows by itself. "1,148" and "12" show none.
  [[nodiscard]] std::optional<char> plain_mark() const;
  /// Before any scale. Nothing if, with that decimal mark, its digits are not in groups.
  [[nodiscard]] std::optional<Figure> figure(char mark) const;
};

/// A number, with a unit that is known or with none. A spread ("± 0.1"), a footnote's mark and a
/// ratio in brackets ("(2.0x)") are passed over.
std::optional<TypedNumber> typed_number(std::string_view cell);
bool is_quantity(std::string_view cell);
/// Of a cell that is a quantity.
std::optional<TypedUnit> unit_in(std::string_view cell);

/// "1:30", "1:02:30.5" or "2m30s".
bool is_clock_time(std::string_view cell);

/// The numbers of one tool's output. Tools print a decimal point, so "1,148" has thousands unless
/// other numbers show that a spreadsheet has made commas of the points.
class PrintedNumbers {
 public:
  explicit PrintedNumbers(std::optional<char> given_mark) : given_mark_(given_mark) {}

  void learn_from(std::string_view cell);
  [[nodiscard]] std::optional<Figure> figure(std::string_view cell) const;
  [[nodiscard]] std::optional<double> value(std::string_view cell) const;

 private:
  std::optional<char> given_mark_;
  std::size_t points_ = 0;
  std::size_t commas_ = 0;
};

}  // namespace laptime
