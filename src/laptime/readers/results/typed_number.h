// Numbers as people type them, as tools print them, and as spreadsheets save either again.
//
// "." and "," are both marks here: either may be the decimal one, and the other then groups
// thousands. Some numbers show which is which, and decide it for those around them that do not.
#pragma once

#include "laptime/model/run.h"
#include "laptime/readers/results/quantity.h"

namespace laptime {

struct TypedNumber {
  std::string digits;  ///< With any marks.
  std::string exponent;
  std::optional<TypedUnit> unit;

  [[nodiscard]] std::optional<char> last_mark() const;
  /// Returns the decimal mark that the number shows by itself. "1,148" and "12" show none.
  [[nodiscard]] std::optional<char> evident_mark() const;
  /// Returns the value, before the unit's scale. Returns nothing if, with that decimal mark, the
  /// digits are not properly grouped.
  [[nodiscard]] std::optional<Figure> figure(char decimal_mark) const;
};

/// Parses a number with a known unit, or with none. A spread ("± 0.1"), a footnote's mark and a
/// ratio in brackets ("(2.0x)") are passed over.
std::optional<TypedNumber> typed_number(std::string_view cell);
/// Tells whether typed_number() can parse the cell.
bool is_quantity(std::string_view cell);
/// Returns the unit of a cell that is a quantity.
std::optional<TypedUnit> unit_in(std::string_view cell);
/// Returns the decimal mark that a cell shows, if it is a quantity.
std::optional<char> evident_mark_in(std::string_view cell);

/// Tells whether a cell is a duration such as "1:30", "1:02:30.5" or "2m30s".
bool is_clock_time(std::string_view cell);

/// Reads the numbers of one tool's output. Tools print a decimal point, so "1,148" has thousands
/// unless other numbers show that a spreadsheet has made commas of the points.
class PrintedNumbers {
 public:
  explicit PrintedNumbers(std::optional<char> given_mark) : given_mark_(given_mark) {}

  /// Counts the decimal mark that a cell shows, if it shows one.
  void learn_from(std::string_view cell);
  [[nodiscard]] std::optional<Figure> figure(std::string_view cell) const;
  [[nodiscard]] std::optional<double> value(std::string_view cell) const;

 private:
  std::optional<char> given_mark_;
  std::size_t decimal_points_ = 0;
  std::size_t decimal_commas_ = 0;
};

}  // namespace laptime
