#include "laptime/compare/advantages.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/counterparts.h"
#include "laptime/compare/groups.h"
#include "laptime/model/served_load.h"
#include "laptime/readers/results/own_load.h"

namespace laptime {
namespace {

// A run with one of these had an easier load than a run without, or may have had.
constexpr std::array kFavourableDoubts{"cache-unknown", "prompts-repeated", "too-few-requests"};
// These leave a figure open, on whichever side they are.
constexpr std::array kCaveatDoubts{"client-limited",   "cache-hits",       "cache-unknown",
                                   "prompts-repeated", "too-few-requests", "profiled",
                                   "falling-behind",   "no-usage",         "lengths-differ",
                                   "interrupted",      "other-traffic"};

// A cache hit skips most of the prefill, and so cuts the time to the first token by more than this.
constexpr double kMinGainOfCache = 0.2;

// The same traffic allows a few points more or fewer hits, with the lengths of its replies.
constexpr double kAllowedHitsTolerance = 0.05;

std::optional<double> allowed_hit_rate(const Run& run) {
  return run.load ? run.load->value(LoadFigure::kReusableShare) : std::nullopt;
}

const Difference* warning_in(const Run& run, std::string_view code) {
  const auto found = std::ranges::find_if(run.doubts, [&](const Difference& doubt) {
    return doubt.field == code && doubt.severity != Severity::kInfo;
  });
  return found == run.doubts.end() ? nullptr : &*found;
}

/// Returns null unless `holder` has the warning and `rest` does not.
const Difference* warning_only_in(const Run& holder, const Run& rest, std::string_view code) {
  if (warning_in(rest, code) != nullptr) return nullptr;
  return warning_in(holder, code);
}

void add_advantages(const Run& own, const Run& other, bool of_b, const std::string& place,
                    const SideNames& names, std::vector<Advantage>& advantages) {
  const std::string& own_name = of_b ? names.b : names.a;
  const std::string& other_name = of_b ? names.a : names.b;
  const auto add = [&](const char* field, std::string message) {
    advantages.push_back({of_b, {field, Severity::kWarning, std::move(message)}});
  };
  if (const std::optional<std::string> hits = warmer_cache(own, other, other_name)) {
    add("cached_tokens", fmt::format("{}{} {}", own_name, place, *hits));
  }
  const std::optional<double> allowed = allowed_hit_rate(own);
  const std::optional<double> others_allowed = allowed_hit_rate(other);
  if (allowed && others_allowed && *allowed > *others_allowed + kAllowedHitsTolerance) {
    add("cached_tokens",
        fmt::format("the traffic of {}{} allows a hit rate of {}, and that of {} only {}", own_name,
                    place, format_percent(*allowed), other_name, format_percent(*others_allowed)));
  }
  // Only a result that tells what it sent has been checked for all of these.
  if (tells_what_was_sent(other)) {
    for (const char* code : kFavourableDoubts) {
      const Difference* doubt = warning_only_in(own, other, code);
      // Where hits are counted, the count says what repeated prompts gained.
      if (doubt == nullptr || (doubt->field == "prompts-repeated" && own.cached_share)) continue;
      add(code, fmt::format("only {}{} {}", own_name, place, doubt->message));
    }
  }
  for (const char* code : {"profiled", "other-traffic"}) {
    if (const Difference* doubt = warning_only_in(other, own, code)) {
      add(code, fmt::format("only {}{} {}", other_name, place, doubt->message));
    }
  }
}

/// Neither server counts hits, B may have sent what A did before it, and it looks just so.
bool seems_cached(const Run& a, const Run& b) {
  const std::optional<double> in_a = a.value(Metric::kTtft);
  const std::optional<double> in_b = b.value(Metric::kTtft);
  return warning_in(a, "cache-unknown") != nullptr && warning_in(b, "cache-unknown") != nullptr &&
         in_a && in_b && *in_b < (1 - kMinGainOfCache) * *in_a;
}

/// The fields of the requests in which the two differ, or that only one sent.
std::vector<std::string> differently_sent(const Run& a, const Run& b) {
  std::vector<Run> both{a, b};
  mark_unsent_fields(both);
  std::vector<std::string> names;
  for (const auto& [name, field] : both[0].facts) {
    const auto other = both[1].facts.find(name);
    if (name.starts_with(kSentPrefix) && other != both[1].facts.end() &&
        !is_same(field, other->second)) {
      names.push_back(name.substr(kSentPrefix.size()));
    }
  }
  return names;
}

std::vector<Advantage> advantages_in(const Run& a, const Run& b, const std::string& place,
                                     const SideNames& names) {
  std::vector<Advantage> advantages;
  add_advantages(b, a, true, place, names, advantages);
  add_advantages(a, b, false, place, names, advantages);
  if (seems_cached(a, b)) {
    const std::string message = fmt::format(
        "{}'s first tokens{} came much sooner, as from a warm cache, and the server does not count "
        "hits; use random prompts without --seed, or --flush-cache",
        names.b, place);
    advantages.push_back({true, {"cache-unknown", Severity::kWarning, message}});
  }
  return advantages;
}

}  // namespace

std::vector<Advantage> advantages_between(const Run& a, const Run& b,
                                          const CompareOptions& options) {
  const SideNames names{a.name, b.name};
  std::vector<Advantage> advantages;
  if (a.serves && b.serves && have_same_load(a, b)) {
    advantages = advantages_in(a, b, "", names);
  } else if (a.basis == Basis::kLatency && b.basis == Basis::kLatency) {
    const std::vector<Run>& of_a = a.recorded_results->means;
    const std::vector<Run>& of_b = b.recorded_results->means;
    for (const Counterparts& pair : find_counterparts(of_a, of_b)) {
      if (pair.b == nullptr) continue;
      std::ranges::move(advantages_in(*pair.a, *pair.b, pair.place, names),
                        std::back_inserter(advantages));
    }
  }
  if (options.allows("cached_tokens", FactRole::kShortcut)) {
    std::erase_if(advantages,
                  [](const Advantage& one) { return one.difference.field == "cached_tokens"; });
  }
  return advantages;
}

void check_doubts(const Run& a, const Run& b, const std::string& place, Gate& gate) {
  for (const Advantage& advantage : advantages_in(a, b, place, {})) {
    if (advantage.of_b) gate.failures.push_back(advantage.difference.message);
  }
  for (const Difference* doubt : {warning_in(b, "interrupted"), warning_in(b, "status"),
                                  warning_only_in(b, a, "falling-behind")}) {
    if (doubt != nullptr) gate.failures.push_back(fmt::format("B{} {}", place, doubt->message));
  }
  for (const char* code : kCaveatDoubts) {
    if (const Difference* of_b = warning_in(b, code)) {
      gate.caveats.push_back(fmt::format("B{} {}", place, of_b->message));
    } else if (const Difference* of_a = warning_in(a, code)) {
      gate.caveats.push_back(fmt::format("A{} {}", place, of_a->message));
    }
  }
  if (const std::vector<std::string> names = differently_sent(a, b); !names.empty()) {
    gate.caveats.push_back(
        fmt::format("their requests{} differ in {}", place, list_in_words(names, 4)));
  }
}

}  // namespace laptime
