// The cause `host-stall`: for a long while the host launches nothing, as when it loads data.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

/// Returns the name whose time grew most from the faster run's parts to the slower's. It is empty
/// unless that growth is much of `change`.
std::string name_that_grew_most(const std::vector<Part>& faster, const std::vector<Part>& slower,
                                Nanos change) {
  // If no name has this share of the change, the stalls are spread out and to name one misleads.
  constexpr double kMinShare = 1.0 / 3;
  std::map<std::string, Nanos> growth;
  for (const Part& part : slower) growth[part.name] += part.time;
  for (const Part& part : faster) growth[part.name] -= part.time;
  const auto largest =
      std::ranges::max_element(growth, {}, [](const auto& entry) { return entry.second; });
  if (largest == growth.end() || largest->second < fraction_of(abs(change), kMinShare)) return "";
  return largest->first;
}

/// Returns whether the slower run has long stalls and the faster hardly any. A stall in only some
/// steps makes them vary, but then it is no noise.
bool are_new_stalls(const LineGroup& stalls, Nanos change) {
  // The faster run counts as having none if its stalls are at most this share of the change.
  constexpr double kMaxShareInFaster = 0.25;
  // A shorter stall may be an ordinary gap between launches that was just long enough to count.
  constexpr Nanos kMinMeanStall = 3ms;
  const Line& slower = stalls.slower();
  return stalls.faster().time <= fraction_of(abs(change), kMaxShareInFaster) &&
         to_double(slower.busy) >= to_double(kMinMeanStall) * slower.calls;
}

}  // namespace

void host_stall(Attribution& diff) {
  if (!diff.both_see_host()) return;
  const LineGroup stalls = diff.idle({IdleReason::kHostStall, IdleReason::kOutsideOperators});
  const Nanos delta = diff.unclaimed(stalls);
  if (delta == 0ns) return;
  if (diff.is_noise(delta) && !are_new_stalls(stalls, delta)) return;

  const Line& faster = stalls.faster();
  const Line& slower = stalls.slower();
  const Where where{name_that_grew_most(faster.places, slower.places, stalls.delta()),
                    name_that_grew_most(faster.sources, slower.sources, stalls.delta())};
  const std::string activity =
      name_that_grew_most(faster.operators, slower.operators, stalls.delta());
  const std::string culprit = where.place.empty() ? activity : where.place;
  std::string summary =
      fmt::format("{}'s host {} {} longer", diff.slower_name(delta),
                  diff.a.host_only() ? "is outside operators" : "stalls", format_time(abs(delta)));
  if (!culprit.empty()) summary += " in " + brief_location(culprit);

  Cause& cause = diff.add_cause(CauseKind::kHostStall, summary, stalls);
  cause.where = where;
  if (!activity.empty() && activity != culprit) cause.evidence.push_back({"mostly in " + activity});
  if (culprit.empty()) cause.advice += " " + diff.advice(Tip::kRecordStacks);
  diff.claim(cause, stalls);
  // Short gaps next to a stall merge into it, or follow from it.
  const LineGroup gaps = diff.launch_gaps();
  if (abs(diff.unclaimed(gaps)) < fraction_of(abs(delta), kMaxSideEffectShare)) {
    diff.claim(cause, gaps);
  }
}

}  // namespace laptime::rules
