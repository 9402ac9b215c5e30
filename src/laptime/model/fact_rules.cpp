#include "laptime/model/fact_rules.h"

#include <algorithm>
#include <array>

namespace laptime {
namespace {

constexpr Severity kDistorts = Severity::kWarning;

constexpr auto kFactRules = std::to_array<FactRule>({
    // Tokenizers and chat templates count one prompt a little differently.
    {.name = "input_tokens", .tolerance = 0.05},
    // The model decides when to stop.
    {.name = "output_tokens", .tolerance = 0.1},
    // It is the quotient of those two, and so has the tolerance of both.
    {.name = "input_per_output", .tolerance = 0.15},
    // The FLOPs of a step grow with padding, and with work done twice at the edges of shards.
    {.name = "work", .tolerance = 0.1},

    {"global_batch", 0, kDistorts, "so a step is not the same work"},
    {"world_size", 0, kDistorts, "so a step may not be the same work"},
    {"point_stride", 0, kDistorts, "so a point is not the same work"},
    {"steps_by", 0, kDistorts, "so a step may not be the same work"},
    {"framework", 0, kDistorts, "so most lines match by category alone"},
    {"profiler", 0, kDistorts, "and each adds its own cost to host time"},

    {"launches", 0, kDistorts, "so idle time has no cause", "the host's launches"},
    {"with_stack", 0, kDistorts, "which inflates its host time", "Python stacks"},
    {"profile_memory", 0, kDistorts, "which adds to its host time", "memory events"},
    {"with_operators", 0, kDistorts, "so lines match by category alone", "operators"},
    {"record_shapes", 0, kDistorts, "so lines cannot be matched by shape", "shapes"},
});

}  // namespace

FactRule rule_for(std::string_view name) {
  const auto* found = std::ranges::find(kFactRules, name, &FactRule::name);
  return found == kFactRules.end() ? FactRule{} : *found;
}

}  // namespace laptime
