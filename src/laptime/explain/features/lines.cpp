#include "laptime/explain/features/lines.h"

#include <map>

#include "laptime/base/text.h"
#include "laptime/explain/amounts.h"
#include "laptime/model/profile/module_path.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

/// Returns the innermost place that has most of the line's time.
std::string main_place(const Line& line) {
  std::map<std::string, Nanos> time_within;
  for (const Part& place : line.places) {
    for (const std::string& path : enclosing_paths(place.name)) time_within[path] += place.time;
  }
  std::string innermost;
  for (const auto& [path, time] : time_within) {
    if (time > line.time / 2 && path.size() > innermost.size()) innermost = path;
  }
  return innermost;
}

/// Returns by how much each part grew, the most first.
std::vector<Part> growth_of(const std::vector<Part>& from, std::vector<Part> to) {
  for (const Part& before : from) {
    const auto after = std::ranges::find(to, before.name, &Part::name);
    if (after != to.end()) after->time -= before.time;
  }
  std::ranges::stable_sort(to, std::greater(), &Part::time);
  return to;
}

}  // namespace

bool is_comm_line(const Line& line) {
  return line.key.category == Category::kComm;
}

bool is_copy_line(const Line& line) {
  return line.key.category == Category::kCopy;
}

bool is_cast(const Line& line) {
  return line.key.operation == "copy" && line.key.variant.starts_with("from ");
}

bool is_transposition(const Line& line) {
  if (contains(lower_case(line.key.operation), "transpose") && !is_matrix(line.key.category)) {
    return true;
  }
  if (line.key.operation != "copy" || is_cast(line)) return false;
  // A copy's layouts are those of its destination and its source.
  const std::string layouts = top_part_name(line.layouts);
  const std::vector<std::string_view> tensors = split(layouts, ',');
  return trim(tensors.front()) != trim(tensors.back());
}

bool is_bulk_copy(const Line& line, const Thresholds& thresholds) {
  if (!is_copy_line(line)) return false;
  if (line.cost.bytes) return *line.cost.bytes >= thresholds.min_bulk_bytes;
  return to_double(line.busy) >= thresholds.min_bulk_ns * line.calls;
}

bool is_unfused_attention(const Line& line) {
  const auto runs_operator = [&](std::string_view word) {
    return std::ranges::any_of(line.operators,
                               [&](const Part& part) { return contains(part.name, word); });
  };
  return line.key.category == Category::kAttention && runs_operator("softmax") &&
         runs_operator("mm");
}

bool has_fused_attention(const Job& job) {
  return std::ranges::any_of(job.ledger.lines, [](const Line& line) {
    return line.key.category == Category::kAttention && !is_unfused_attention(line);
  });
}

double searching_calls(const Line& idle) {
  double calls = 0;
  for (const Part& call : idle.operators) {
    if (call.name.starts_with("aten::") && contains(call.name, "conv") &&
        !contains(call.name, "convert")) {
      calls += call.calls;
    }
  }
  return calls;
}

std::int64_t alignment_of(const std::string& dtype) {
  constexpr int kAlignmentBytes = 16;   // the width of the fast kernels' loads
  constexpr int kUsualElementSize = 2;  // for an unknown type, since most matrix work is in 16 bits
  return static_cast<std::int64_t>(kAlignmentBytes / dtype_size(dtype).value_or(kUsualElementSize));
}

Line total(const Job& job, const std::function<bool(const Line&)>& wanted) {
  std::vector<const Line*> lines = pointers(job.ledger.lines);
  std::erase_if(lines, [&](const Line* line) { return !wanted(*line); });
  return merged(lines);
}

double needed_flops(const Job& job) {
  // With the cost of more of the matrix time unknown, the sum could be off by more than two runs'
  // work may differ.
  constexpr double kMaxUnmodelledShare = 0.05;
  double flops = 0;
  Nanos all{};
  Nanos unmodelled{};
  // Periodic work is a cost of the loop, and no more of the work that it is for.
  std::optional<GroupTimes> plain;
  if (job.kinds.groups.size() > 1) plain = job.kinds.plain();
  for (const Line& line : (plain ? plain->ledger : job.ledger).lines) {
    if (!is_matrix(line.key.category) || line.key.phase == Phase::kRecompute) continue;
    flops += line.cost.flops.value_or(0) * line.calls;
    all += line.busy;
    if (!line.cost.flops) unmodelled += line.busy;
  }
  return to_double(unmodelled) <= kMaxUnmodelledShare * to_double(all) ? flops : 0;
}

double launches_per_step(const Job& job) {
  return mean_over_ranks(job, &RankProfile::launches);
}

double graph_launches_per_step(const Job& job) {
  return mean_over_ranks(job, &RankProfile::graph_launches);
}

double kernel_calls(const Line& line) {
  double calls = 0;
  for (const Part& kernel : line.kernels) calls += kernel.calls;
  return calls;
}

double main_kernel_calls(const Line& line) {
  double calls = 0;
  for (const Part& kernel : line.kernels) {
    if (!is_helper_kernel(kernel.name)) calls += kernel.calls;
  }
  return calls;
}

std::string top_part_name(const std::vector<Part>& parts) {
  if (parts.empty()) return "";
  return parts.front().name;
}

Where where_of(const Line& line) {
  // One source line is finer than a place, so a smaller share of the time makes it worth naming.
  constexpr double kMinSourceShare = 0.125;
  // The work is called a backward pass only if less than this share of it is anything else.
  constexpr double kMaxNonGradientShare = 0.25;
  Where where{.place = main_place(line)};
  if (!line.sources.empty() && line.sources[0].time >= fraction_of(line.time, kMinSourceShare)) {
    where.source = line.sources[0].name;
  }
  Nanos gradients{};
  for (const Part& part : line.forward) gradients += part.time;
  where.of_gradients = line.time - gradients < fraction_of(line.time, kMaxNonGradientShare);
  return where;
}

Where where_of_change(const Line& faster, const Line& slower) {
  Where where = where_of(slower);
  Line growth{{slower.time - faster.time}};
  growth.places = growth_of(faster.places, slower.places);
  growth.sources = growth_of(faster.sources, slower.sources);
  // Where the two runs name their places differently, nothing can be subtracted.
  const auto adds_up = [&](const std::vector<Part>& parts) {
    Nanos sum{};
    for (const Part& part : parts) sum += part.time;
    return growth.time > 0ns && sum <= growth.time + growth.time / 2;
  };
  const Where grown = where_of(growth);
  if (adds_up(growth.places)) where.place = grown.place;
  if (adds_up(growth.sources)) where.source = grown.source;
  return where;
}

}  // namespace laptime
