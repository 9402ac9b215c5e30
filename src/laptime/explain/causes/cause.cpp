#include "laptime/explain/causes/rules.h"

namespace laptime {
namespace {

// In order: rules with sharper evidence come first.
constexpr std::array kRules{rules::straggler,  rules::communication, rules::recompute,
                            rules::host_sync,  rules::copy,          rules::compile,
                            rules::allocator,  rules::algorithm,     rules::workload,
                            rules::precision,  rules::layout,        rules::shape,
                            rules::kernel,     rules::added_work,    rules::following_idle,
                            rules::host_stall, rules::launch_bound};

}  // namespace

std::vector<Cause> find_causes(const Job& a, const Job& b, const Judgement& judgement,
                               std::span<const DiffLine> lines, const SideNames& names) {
  Case c(a, b, judgement, lines, names);
  // Lost kernels look like removed work, and host time is no match for device time.
  if (!judgement.damaged && a.host_only() == b.host_only()) {
    for (const auto rule : kRules) rule(c);
  }
  std::vector<Cause> causes;
  Cause other{{.time = judgement.delta(), .summary = "What no rule explains, noise included"}};
  for (std::size_t i = 0; i < lines.size(); ++i) other.claims[i] = lines[i].delta();
  for (Cause& cause : c.causes) {
    if (!c.is_significant(cause.time)) continue;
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
