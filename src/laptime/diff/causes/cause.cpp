#include "laptime/diff/causes/rules.h"

namespace laptime {
namespace {

// In order: rules with sharper evidence come first.
constexpr std::array kRules{rules::recompute,      rules::host_sync,  rules::copy,
                            rules::compile,        rules::allocator,  rules::algorithm,
                            rules::workload,       rules::precision,  rules::layout,
                            rules::shape,          rules::kernel,     rules::added_work,
                            rules::following_idle, rules::host_stall, rules::launch_bound};

// Two runs of one program differ by a percent or two, so a smaller cause is not told from noise.
constexpr double kSmallest = 0.03;

bool is_significant(const Cause& cause, const Judgement& judgement) {
  const double size = to_double(abs(cause.time));
  if (size == 0) return false;
  const bool explains_most =
      (judgement.verdict == Verdict::kSlower || judgement.verdict == Verdict::kFaster) &&
      same_sign(cause.time, judgement.delta()) && size >= to_double(abs(judgement.delta())) / 2;
  const bool stands_out = size >= kSmallest * to_double(std::min(judgement.a, judgement.b)) &&
                          size >= kSmallest * to_double(abs(judgement.delta()));
  return explains_most || stands_out;
}

}  // namespace

std::vector<Cause> find_causes(const Job& a, const Job& b, const Judgement& judgement,
                               std::span<const DiffLine> lines) {
  Case c(a, b, judgement, lines);
  // Lost kernels look like removed work, and host time is no match for device time.
  if (!judgement.damaged && a.host_only() == b.host_only()) {
    for (const auto rule : kRules) rule(c);
  }
  std::vector<Cause> causes;
  Cause other{{.time = judgement.delta(), .summary = "What no rule explains, noise included"}};
  for (std::size_t i = 0; i < lines.size(); ++i) other.claims[i] = lines[i].delta();
  for (Cause& cause : c.causes) {
    if (!is_significant(cause, judgement)) continue;
    other.time -= cause.time;
    for (const auto& [line, time] : cause.claims) other.claims[line] -= time;
    causes.push_back(std::move(cause));
  }
  std::erase_if(other.claims, [](const auto& claim) { return claim.second == 0ns; });
  causes.push_back(std::move(other));
  std::ranges::stable_sort(causes, std::greater(),
                           [](const Cause& cause) { return abs(cause.time); });
  return causes;
}

}  // namespace laptime
