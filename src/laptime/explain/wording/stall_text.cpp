#include "laptime/explain/wording/stall_text.h"

#include "laptime/base/text.h"
#include "laptime/explain/detectors/detectors.h"
#include "laptime/explain/wording/patterns.h"
#include "laptime/explain/wording/phrases.h"

namespace laptime {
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

/// A method of an extension is named with the whole of its type.
bool is_obscure(const std::string& activity) {
  return activity.starts_with("<built-in method");
}

}  // namespace

std::string StallPlace::phrase() const {
  if (!where.place.empty()) return " in " + brief_location(where.place);
  const std::string& name = is_obscure(activity) ? where.source : activity;
  return name.empty() ? "" : " in " + brief_location(name);
}

std::vector<Evidence> StallPlace::evidence() const {
  if (activity.empty() || (where.place.empty() && !is_obscure(activity))) return {};
  return {{"mostly in " + activity}};
}

StallPlace stall_place(const Line& faster, const Line& slower) {
  const Nanos change = slower.time - faster.time;
  return {{name_that_grew_most(faster.places, slower.places, change),
           name_that_grew_most(faster.sources, slower.sources, change)},
          name_that_grew_most(faster.operators, slower.operators, change)};
}

Tip stall_tip(const StallPlace& place, const Job& job) {
  if (place.activity.starts_with("aten::")) {
    if (contains_any(place.activity, {"cudnn", "miopen"})) return Tip::kRepeatShapes;
    const bool has_kernels = std::ranges::any_of(job.ledger.lines, [&](const Line& line) {
      return line.key.category != Category::kIdle &&
             std::ranges::count(line.operators, place.activity, &Part::name) > 0;
    });
    return has_kernels ? Tip::kProfileNatively : Tip::kMoveOffCpu;
  }
  if (job.kinds.serves && contains_any(place.where.place, {kScheduler, kSampler})) {
    return Tip::kOverlapScheduler;
  }
  return place.activity.empty() ? Tip::kRecordStacks : Tip::kMoveOffThread;
}

Tip stall_tip(const Line& stalls, const Job& job) {
  const auto tip_among = [&](const auto& patterns) -> std::optional<Tip> {
    for (const auto& [sign, pattern] : patterns) {
      if (is_most_of(with_sign(stalls, sign).time, stalls.time)) return wording_of(pattern).tip;
    }
    return std::nullopt;
  };
  return tip_among(detectors::kNamedStalls)
      .value_or(
          tip_among(detectors::kInterruptions).value_or(stall_tip(stall_place({}, stalls), job)));
}

}  // namespace laptime
