#include "laptime/analysis/rank/line_limit.h"

#include <fmt/format.h>

#include "laptime/base/hash.h"
#include "laptime/base/table_sort.h"

namespace laptime {

bool Quota::admits(std::uint64_t hash) {
  if (admitted_.size() < size_) admitted_.insert(hash);
  if (admitted_.contains(hash)) return true;
  is_exceeded_ = true;
  return false;
}

void Quota::keep_heaviest(PagedTable<Weight> weights) {
  stable_sort_by(weights, &Weight::hash);
  PagedTable<Weight> totals(weights.pager());
  for_each_group(weights, &Weight::hash, [&](std::size_t first, std::size_t end) {
    Weight total{weights[first].hash};
    for (std::size_t i = first; i < end; ++i) {
      total.time = std::min(total.time + weights[i].time, kLatestTime - 1ns);
    }
    totals.push_back(total);
  });
  stable_sort_by(totals, [](const Weight& total) { return -total.time; });
  admitted_.clear();
  for (std::size_t i = 0; i < std::min(size_, totals.size()); ++i) admitted_.insert(totals[i].hash);
}

std::uint64_t hash_line(const LineKey& key) {
  return hash_text(line_id(key));
}

LineKey LineLimit::line_for(LineKey key, std::uint64_t hash) {
  if (!may_share_line(key.category) || lines.admits(hash)) return key;
  if (!key.shapes.empty()) key = with_other_shapes(key);
  if (shared_lines.admits(hash_line(key))) return key;
  return with_other_operations(key);
}

void warn_of_shared_lines(std::span<const Ledger> ledgers, Warnings& warnings) {
  double shared = 0;
  double all = 0;
  bool shares_lines = false;
  bool shares_parts = false;
  for (const Ledger& ledger : ledgers) {
    all += to_double(ledger.step);
    for (const Line& line : ledger.lines) {
      if (is_shared(line.key)) {
        shares_lines = true;
        shared += to_double(line.time);
      }
      shares_parts = shares_parts ||
                     std::ranges::count(line.kernels, kOtherParts, &Part::name) > 0 ||
                     std::ranges::count(line.operators, kOtherParts, &Part::name) > 0;
    }
  }
  if (shares_lines) {
    warnings.push_back(
        {"shared-lines",
         fmt::format("the ledger has over {} distinct lines, so the lightest shapes of an "
                     "operation, or of a category, share one line, marked '{}'; such lines hold "
                     "{:.1f}% of a step, and all sums are exact",
                     kMaxLines, kOtherShapes, 100 * shared / std::max(all, 1.0))});
  }
  if (shares_parts) {
    warnings.push_back(
        {"shared-lines", fmt::format("the ledger has over {} distinct kernels and places in the "
                                     "code, so the lightest are listed as '{}'",
                                     kMaxPartNames, kOtherParts)});
  }
}

}  // namespace laptime
