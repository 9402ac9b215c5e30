#include "laptime/explain/wording/evidence.h"

#include <fmt/format.h>

#include <map>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/features/shape_pairs.h"
#include "laptime/explain/wording/phrases.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

/// Returns "a -> b", or just "a" if they are the same.
std::string text_or_change(const std::string& a, const std::string& b) {
  if (a == b) return a;
  return change_text(a, b);
}

/// Returns "16384x(50304->50257)x1024" if the shapes can be lined up, or else both in full.
std::string shape_change_text(const Signature& a, const Signature& b) {
  const std::string from = shapes_label(a);
  const std::string to = shapes_label(b);
  const std::vector<std::string_view> before = split(from, 'x');
  const std::vector<std::string_view> after = split(to, 'x');
  if (before.size() != after.size() || before.size() == 1) return text_or_change(from, to);
  std::vector<std::string> sizes;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] == after[i]) {
      sizes.emplace_back(before[i]);
    } else if (contains(before[i], ",")) {
      return text_or_change(from,
                            to);  // this piece holds the end of one input and the next's start
    } else {
      sizes.push_back(fmt::format("({}->{})", before[i], after[i]));
    }
  }
  return join(sizes, "x");
}

Evidence shape_pair_evidence(const ShapePair& pair) {
  const Line& a = pair.a;
  const Line& b = pair.b;
  const bool in_both = a.calls > 0 && b.calls > 0;
  const Line& present = a.calls > 0 ? a : b;

  std::string subject = present.key.operation;
  std::string shapes = shapes_label(present.key);
  if (in_both) shapes = shape_change_text(a.key, b.key);
  if (!shapes.empty()) subject += " " + shapes;

  std::vector<std::string> figures;
  if (format_number(a.calls) != format_number(b.calls)) {
    figures.push_back(count_change_text(a.calls, b.calls) + " calls");
  }
  figures.push_back(time_change_text(a.time, b.time));
  const std::string rate_a = rate_text(a);
  const std::string rate_b = rate_text(b);
  if (!rate_a.empty() && !rate_b.empty()) {
    const std::string without_unit = rate_a.substr(0, rate_a.find(' '));
    figures.push_back(change_text(without_unit, rate_b));
  } else if (!in_both && !rate_text(present).empty()) {
    figures.push_back(rate_text(present));
  }
  return {subject, join(figures, "  ")};
}

}  // namespace

std::vector<Evidence> evidence_of(const std::vector<const LineGroup*>& groups) {
  // Beside the largest change, one of no more than this share of it is noise.
  constexpr double kMinShareOfLargest = 0.01;
  std::vector<ShapePair> pairs;
  for (const LineGroup* group : groups) {
    std::ranges::move(pair_shapes(*group), std::back_inserter(pairs));
  }
  if (pairs.empty()) return {};
  std::ranges::stable_sort(pairs, std::greater(),
                           [](const ShapePair& pair) { return abs(pair.delta()); });
  const Nanos too_small = fraction_of(abs(pairs.front().delta()), kMinShareOfLargest);
  std::vector<Evidence> rows;
  for (const ShapePair& pair : pairs) {
    if (rows.size() == kMaxEvidenceRows || abs(pair.delta()) <= too_small) break;
    rows.push_back(shape_pair_evidence(pair));
  }
  return rows;
}

std::vector<Evidence> kernels_evidence(const LineGroup& group, const SideNames& names) {
  const std::string a = short_kernel_name(top_part_name(group.a.kernels));
  const std::string b = short_kernel_name(top_part_name(group.b.kernels));
  if (a.empty() || b.empty()) return {};
  if (a == b) return {{"  kernel: " + a}};
  return {{"  " + names.a + ": " + a}, {"  " + names.b + ": " + b}};
}

std::string operations_text(const std::vector<const Line*>& lines) {
  constexpr std::size_t kMaxNameWidth = 32;
  constexpr std::size_t kMaxListed = 2;
  std::vector<Line> by_operation;
  by_operation.reserve(lines.size());
  for (const Line* line : lines) {
    by_operation.push_back({*line, {{.operation = line->key.operation}}});
  }
  std::vector<std::string> names;
  for (const Line& line : roll_up(by_operation, by_signature)) {
    names.push_back(shorten(printable(line.key.operation), kMaxNameWidth));
  }
  // A last name says more than "1 more" would.
  if (names.size() == kMaxListed + 1) return list_in_words(names, names.size());
  return list_in_words(names, kMaxListed);
}

std::string grown_operations_text(const LineGroup& group, bool in_b) {
  std::map<std::string, Nanos> growth;
  for (const Line* line : group.a_lines) {
    growth[line->key.operation] += in_b ? -line->time : line->time;
  }
  for (const Line* line : group.b_lines) {
    growth[line->key.operation] += in_b ? line->time : -line->time;
  }
  std::vector<Line> grown;
  for (const auto& [operation, time] : growth) {
    if (time > 0ns) grown.push_back({{time}, {{.operation = operation}}});
  }
  if (grown.empty()) return operations_text(in_b ? group.b_lines : group.a_lines);
  return operations_text(pointers(grown));
}

std::string work_name(const Group& group) {
  constexpr std::size_t kMaxKernelNameWidth = 40;
  const LineKey& key = group.a.key;
  if (group.same_shapes()) return key.operation + " " + shapes_label(key);
  if (group.same_operation()) return shorten(printable(key.operation), kMaxKernelNameWidth);
  return std::string(name_of(key.category));
}

}  // namespace laptime
