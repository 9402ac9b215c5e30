// The rules run in a fixed order. Each claims the part of the change that it can explain, and
// leaves the rest to those after it. What none claims, or is too small to name, is the cause
// `other`.
#include "laptime/explain/causes/cause.h"

#include "laptime/base/check.h"
#include "laptime/explain/causes/rules.h"

namespace laptime {
namespace {

// Rules with sharper evidence come first.
constexpr std::array kRules{rules::straggler,  rules::communication, rules::recompute,
                            rules::host_sync,  rules::copy,          rules::compile,
                            rules::allocator,  rules::algorithm,     rules::workload,
                            rules::precision,  rules::layout,        rules::shape,
                            rules::kernel,     rules::added_work,    rules::following_idle,
                            rules::host_stall, rules::launch_bound};

void check_claims(const std::vector<Cause>& causes, std::span<const DiffLine> lines, Nanos change) {
  Nanos all_claims{};
  for (const Cause& cause : causes) {
    Nanos own_claims{};
    for (const auto& [line, time] : cause.claims) {
      CHECK(same_sign(time, lines[line].delta()));
      own_claims += time;
    }
    CHECK(own_claims == cause.time);
    all_claims += own_claims;
  }
  CHECK(all_claims == change);
}

}  // namespace

Cause other_cause(const std::vector<Cause>& named, std::span<const DiffLine> lines, Nanos change) {
  Cause other{{.time = change, .summary = "What no rule explains, noise included"}};
  for (std::size_t i = 0; i < lines.size(); ++i) other.claims[i] = lines[i].delta();
  for (const Cause& cause : named) {
    other.time -= cause.time;
    for (const auto& [line, time] : cause.claims) other.claims[line] -= time;
  }
  std::erase_if(other.claims, [](const auto& claim) { return claim.second == 0ns; });
  return other;
}

std::vector<Cause> find_causes(const Job& a, const Job& b, const Judgement& judgement,
                               std::span<const DiffLine> lines, const SideNames& names) {
  Attribution diff(a, b, judgement, lines, names);
  // Lost kernels would look like removed work, and host time cannot be set against device time.
  if (!judgement.damaged && a.host_only() == b.host_only()) {
    for (const auto rule : kRules) rule(diff);
  }
  std::vector<Cause> causes;
  for (Cause& cause : diff.causes) {
    if (diff.is_significant(cause.time)) causes.push_back(std::move(cause));
  }
  causes.push_back(other_cause(causes, lines, judgement.delta()));
  check_claims(causes, lines, judgement.delta());
  std::ranges::stable_sort(causes, std::greater(),
                           [](const Cause& cause) { return abs(cause.time); });
  return causes;
}

}  // namespace laptime
