// `host-stall`: the host does something else for long.
#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/explain/causes/rules.h"

namespace laptime::rules {
namespace {

// A shorter one may be an ordinary gap between launches that happened to cross the line.
constexpr Nanos kPlainStall = 3ms;

/// The name among `parts` whose time grew most towards the slower run, if that is much of `delta`.
std::string grew_most(const Group& group, std::vector<Part> Line::*parts) {
  std::map<std::string, Nanos> growth;
  for (const Part& part : group.slower().*parts) growth[part.name] += part.time;
  for (const Part& part : group.faster().*parts) growth[part.name] -= part.time;
  const auto most =
      std::ranges::max_element(growth, {}, [](const auto& entry) { return entry.second; });
  return most != growth.end() && most->second >= abs(group.delta()) / 3 ? most->first : "";
}

}  // namespace

void host_stall(Case& c) {
  if (!sees_host(c.a) || !sees_host(c.b)) return;
  const Group stalls = c.idle({IdleReason::kHostStall, IdleReason::kOutsideOperators});
  const Nanos delta = c.open(stalls);
  // A stall in only some steps makes them vary, but is no noise if the other run has none like it.
  const bool is_new =
      stalls.faster().time <= abs(delta) / 4 &&
      to_double(stalls.slower().busy) >= to_double(kPlainStall) * stalls.slower().calls;
  if (delta == 0ns || (c.is_noise(delta) && !is_new)) return;
  const Where where{grew_most(stalls, &Line::places), grew_most(stalls, &Line::sources)};
  const std::string activity = grew_most(stalls, &Line::operators);
  const std::string& named = where.place.empty() ? activity : where.place;
  Cause& cause = c.add(
      CauseKind::kHostStall,
      fmt::format("{}'s host {} {} longer{}", c.slow(delta),
                  c.a.host_only() ? "is outside operators" : "stalls", format_time(abs(delta)),
                  named.empty() ? "" : " in " + brief_location(named)),
      stalls);
  cause.where = where;
  if (!activity.empty() && activity != named) cause.evidence.push_back({"mostly in " + activity});
  if (named.empty()) cause.advice += " " + c.advice(Tip::kRecordStacks);
  c.claim(cause, stalls);
  // Short gaps next to a stall merge into it, or follow from it.
  const Group gaps = c.launch_gaps();
  if (abs(c.open(gaps)) < abs(delta) / 4) c.claim(cause, gaps);
}

}  // namespace laptime::rules
