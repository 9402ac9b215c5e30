#include "laptime/compare/kind_gate.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

// A pass needs like steps for this share of both runs' time.
constexpr double kMinGatedShare = 0.5;

constexpr std::size_t kMaxKindsListed = 3;

/// Among many kinds, some seem slower by chance. So a single one fails only beyond its noise.
void check_kind(const KindChange& kind, bool needs_certainty, Gate& gate) {
  const double a = kind.a.value();
  const double change = kind.b.value() - a;
  const Nanos allowed = to_nanos(gate.limit * a);
  const bool is_sure = change > kind.margin.value_or(0);
  if (to_nanos(change) > allowed && (is_sure || !needs_certainty)) {
    gate.failures.push_back(fmt::format(
        "its '{}' steps {} slower by more than {}: {} -> {}", kind.name, is_sure ? "are" : "may be",
        gate.allowed(), format_time(to_nanos(a)), format_time(to_nanos(a + change))));
  }
}

void note_uncompared(const KindComparison& kinds, Gate& gate) {
  std::vector<std::string> names;
  for (const KindChange& kind : kinds.kinds) {
    if (kinds.serves && !kind.verdict) names.push_back("'" + kind.name + "'");
    if (kind.verdict && kind.ignored_idle > gate.limit * kind.a.value()) {
      gate.caveats.push_back(
          fmt::format("B idled {} longer in its '{}' steps, which is not counted, since a first "
                      "step may be warm-up",
                      format_time(to_nanos(kind.ignored_idle)), kind.name));
    }
  }
  const double more_waiting = kinds.b.without_requests - kinds.a.without_requests;
  if (more_waiting > gate.limit * kinds.a.steps() * kinds.a.mean_step()) {
    gate.caveats.push_back("B had no request for " + format_time(to_nanos(more_waiting)) +
                           " longer than A, which is not counted");
  }
  if (names.empty()) return;
  gate.caveats.push_back("the " + list_in_words(names, kMaxKindsListed) +
                         " steps have no like in the other run");
}

}  // namespace

void check_kinds(const KindComparison& kinds, Gate& gate) {
  if (kinds.serves && kinds.compared_share < kMinGatedShare) {
    gate.failures.push_back(fmt::format(
        "only {} of a run's time is in kinds of step that both have; give both the same load",
        format_percent(kinds.compared_share)));
  } else if (kinds.serves && kinds.lacks_like_prompts) {
    gate.failures.emplace_back("it has no prompts like A's; give both the same load");
  }
  for (const KindChange& family : kinds.families) {
    // However rare a prefill is, each request waits for one.
    if (kinds.serves && family.name != kEmptyStep) {
      check_kind(family, /*needs_certainty=*/false, gate);
    }
  }
  for (const KindChange& kind : kinds.kinds) {
    if (gate.passed() && kind.verdict && kind.share >= kMinShareThatMatters) {
      check_kind(kind, /*needs_certainty=*/true, gate);
    }
  }
  note_uncompared(kinds, gate);
}

}  // namespace laptime
