#include "laptime/commands/views/diff_labels.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/commands/views/common.h"
#include "laptime/explain/wording/phrases.h"
#include "laptime/model/profile/labels.h"

namespace laptime {
namespace {

/// Names one side of a loosely matched line by its longest member, without what both sides share.
std::string side_label(const LineKey& shared, const DiffSide& side) {
  LineKey own = (*std::ranges::max_element(side.lines, {}, &Line::time))->key;
  if (shared.operation.empty()) {
    own = {{.operation = own.operation}};
  } else {
    own.operation.clear();
  }
  if (!shared.shapes.empty()) own.shapes.clear();
  if (!shared.dtype.empty() && own.dtype != kBytesDtype) own.dtype.clear();
  if (!shared.variant.empty()) own.variant.clear();
  std::string text = label(own);
  if (!text.empty() && side.lines.size() > 1) text += fmt::format(" (+{})", side.lines.size() - 1);
  return text;
}

}  // namespace

std::string line_label(const DiffLine& line) {
  const LineKey key = line.key();
  if (key.category == Category::kIdle) return category_label(key);
  if (line.match == Match::kOnlyA) return label(key) + " (only in A)";
  if (line.match == Match::kOnlyB) return label(key) + " (only in B)";
  std::string shared = label(key);
  if (key.operation.empty()) shared = category_label(key);
  const std::string a = side_label(key, line.a);
  const std::string b = side_label(key, line.b);
  if (a.empty() && b.empty()) return shared;
  if (b.empty()) return shared + " (" + a + " in A)";
  if (a.empty()) return shared + " (" + b + " in B)";
  return shared + ": " + change_text(a, b);
}

std::string calls_label(const DiffLine& line) {
  const LineKey key = line.key();
  if (key.category == Category::kIdle || is_waiting(key)) return "";
  std::string a = format_number(line.a.calls);
  const std::string b = format_number(line.b.calls);
  if (a == b) return a;
  return change_text(a, b);
}

}  // namespace laptime
