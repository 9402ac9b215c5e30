#include "laptime/commands/views/diff_labels.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/commands/views/common.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

/// One side of a line that was matched loosely: its longest member, less what both sides share.
std::string side_label(const LineKey& shared, const DiffSide& side) {
  LineKey own = (*std::ranges::max_element(side.lines, {}, &Line::time))->key;
  if (shared.operation.empty()) own = {{.operation = own.operation}};
  if (!shared.operation.empty()) own.operation.clear();
  if (!shared.shapes.empty()) own.shapes.clear();
  if (!shared.dtype.empty() && own.dtype != kBytesDtype) own.dtype.clear();
  if (!shared.variant.empty()) own.variant.clear();
  const std::string text = label(own);
  return side.lines.size() == 1 || text.empty()
             ? text
             : fmt::format("{} (+{})", text, side.lines.size() - 1);
}

}  // namespace

std::string line_label(const DiffLine& line) {
  const LineKey key = line.key();
  if (key.category == Category::kIdle) return category_label(key);
  if (line.match == Match::kOnlyA) return label(key) + " (only in A)";
  if (line.match == Match::kOnlyB) return label(key) + " (only in B)";
  std::string text = key.operation.empty() ? category_label(key) : label(key);
  const std::string a = side_label(key, line.a);
  const std::string b = side_label(key, line.b);
  if (a.empty() != b.empty()) text += " (" + a + b + (a.empty() ? " in B)" : " in A)");
  if (!a.empty() && !b.empty()) text += ": " + a + " -> " + b;
  return text;
}

std::string calls_label(const DiffLine& line) {
  if (line.key().category == Category::kIdle || is_waiting(line.key())) return "";
  const std::string a = format_number(line.a.calls);
  const std::string b = format_number(line.b.calls);
  return a == b ? a : a + " -> " + b;
}

}  // namespace laptime
