#include "laptime/readers/xla/nesting.h"

#include <algorithm>

namespace laptime::xla {
namespace {

/// An op that may enclose the next one.
struct OpenOp {
  std::size_t row;
  Nanos end;        // as it was recorded
  Nanos free_from;  // the end of the last op inside it, or its own start
};

bool encloses(const OpenOp& outer, const Work& inner, const PagedTable<Work>& work) {
  return inner.lane == work[outer.row].lane && inner.start < outer.end && inner.end <= outer.end;
}

/// Gives `outer` the time from its `free_from` to `until`.
void add_piece(const OpenOp& outer, Nanos until, PagedTable<Work>& work) {
  if (outer.free_from == work[outer.row].start) {
    work.edit(outer.row).end = until;  // the first piece is the op's own row
    return;
  }
  if (until <= outer.free_from) return;
  Work piece = work[outer.row];
  piece.start = outer.free_from;
  piece.end = until;
  piece.continues = true;
  work.push_back(piece);
}

}  // namespace

void cut_out_nested(PagedTable<Work>& work) {
  std::vector<OpenOp> open;
  const auto close_innermost = [&] {
    add_piece(open.back(), open.back().end, work);
    open.pop_back();
  };
  const std::size_t count = work.size();  // without the pieces that are appended
  for (std::size_t row = 0; row < count; ++row) {
    while (!open.empty() && !encloses(open.back(), work[row], work)) close_innermost();
    if (!open.empty()) {
      OpenOp& outer = open.back();
      // The outer op keeps at least a nanosecond, so that its call is still counted.
      add_piece(outer, std::max(work[row].start, work[outer.row].start + 1ns), work);
      outer.free_from = std::max(outer.free_from, work[row].end);
    }
    open.push_back({row, work[row].end, work[row].start});
  }
  while (!open.empty()) close_innermost();
}

}  // namespace laptime::xla
