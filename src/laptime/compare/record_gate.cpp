#include "laptime/compare/record_gate.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/load_doubts.h"
#include "laptime/ingest/from_runs.h"

namespace laptime {
namespace {

// Starting a process varies by this much, whatever it does.
constexpr double kLeastWallChangeNs = 1e9;

struct GatedMetric {
  Metric metric;
  const char* name;
  double least_change;  ///< In seconds. A server's client cannot measure less.
  /// A part of the latency moves with the order of arrivals, so it must be beyond its noise too.
  bool is_part;
};

constexpr auto kGatedMetrics = std::to_array<GatedMetric>({
    {Metric::kTime, "mean latency", 1e-3, false},
    {Metric::kTtft, "mean TTFT", 2e-3, true},
    {Metric::kTpot, "mean TPOT", 0.2e-3, true},
    {Metric::kTokens, "output throughput", 0, false},
    {Metric::kItems, "request throughput", 0, false},
    {Metric::kGoodput, "goodput", 0, false},
});

/// A field that says how much was asked of it, and in which the two differ.
std::optional<std::string> other_demand(const Run& a, const Run& b) {
  for (const auto& [name, field] : a.facts) {
    const bool is_demand = field.role == FactRole::kWorkload || field.role == FactRole::kShape ||
                           field.role == FactRole::kDataset || field.role == FactRole::kLoad ||
                           (field.role == FactRole::kPrecision && !a.serves);
    if (!is_demand || name == "num_prompts") continue;
    // A limit on the load that B does not state is one that it did not have.
    if (b.facts.contains(name) ? !is_same(field, b.facts.at(name))
                               : field.role == FactRole::kLoad) {
      return fmt::format("{} {}", name, field.value);
    }
  }
  return std::nullopt;
}

/// The names of the fields that only one has, or in which the two differ.
std::set<std::string> differing_fields(const Run& a, const Run& b) {
  std::set<std::string> names;
  for (const auto& [name, field] : a.facts) {
    if (!b.facts.contains(name) || !is_same(field, b.facts.at(name))) names.insert(name);
  }
  for (const auto& [name, field] : b.facts) {
    if (!a.facts.contains(name)) names.insert(name);
  }
  return names;
}

/// What tells a result from the others of its run. Its counterpart must agree in that.
struct Identity {
  std::set<std::string> facts;
  bool needs_name = false;
  std::string place;  ///< " at low", if it is not alone.
};

Identity identity_of(const Run& own, const std::vector<Run>& all) {
  Identity identity;
  std::set<std::string> among_namesakes;
  for (const Run& sibling : all) {
    if (&sibling == &own || !sibling.passed()) continue;
    const std::set<std::string> names = differing_fields(own, sibling);
    identity.facts.insert(names.begin(), names.end());
    identity.needs_name = identity.needs_name || names.empty();
    if (sibling.name == own.name) among_namesakes.insert(names.begin(), names.end());
  }
  std::vector<std::string> words;
  if (all.size() > 1 && !own.name.empty()) words.push_back(own.name);
  for (const std::string& name : among_namesakes) {
    if (own.facts.contains(name)) words.push_back(name + "=" + own.text(name));
  }
  if (!words.empty()) identity.place = " at " + join(words, " ");
  return identity;
}

/// Names may differ, as labels do. Of several, it is the one that differs in least.
const Run* counterpart_of(const Run& own, const Identity& identity,
                          const std::vector<Run>& others) {
  const Run* found = nullptr;
  std::size_t fewest = 0;
  for (const Run& other : others) {
    const bool is_renamed = other.name != own.name;
    if (is_renamed && identity.needs_name) continue;
    if (other_demand(own, other) || other_demand(other, own)) continue;
    const std::set<std::string> names = differing_fields(own, other);
    if (std::ranges::find_first_of(names, identity.facts) != names.end()) continue;
    const std::size_t differences = names.size() + (is_renamed ? 1 : 0);
    if (found == nullptr || differences < fewest) {
      found = &other;
      fewest = differences;
    }
  }
  return found;
}

double failed_share(const Run& result) {
  const double failed = result.failed.value_or(0);
  return failed == 0 ? 0 : failed / (failed + result.completed.value_or(0));
}

/// Between repeats if there are any, and else between requests.
double error_of_mean(const Run& result, Metric metric) {
  if (const std::optional<double> error = result.figures.at(metric).error) return *error;
  if (!result.deviations.contains(metric) || !(result.completed > 0)) return 0;
  return result.deviations.at(metric) / std::sqrt(*result.completed);
}

void check_metric(const GatedMetric& gated, const Run& a, const Run& b, const std::string& place,
                  Gate& gate) {
  const std::optional<double> in_a = a.value(gated.metric);
  const std::optional<double> in_b = b.value(gated.metric);
  if (!(in_a > 0)) return;
  if (!in_b) return gate.failures.push_back(fmt::format("B has no {}{}", gated.name, place));
  const bool by_time = is_time(gated.metric);
  const bool is_worse =
      by_time ? *in_b > *in_a * (1 + gate.limit) : *in_a > *in_b * (1 + gate.limit);
  if (!is_worse || (by_time && a.serves && *in_b - *in_a < gated.least_change)) return;
  const auto shown = [&](double value) {
    return by_time ? format_time(to_nanos(value * 1e9)) : format_number(value) + "/s";
  };
  const std::string change = shown(*in_a) + " -> " + shown(*in_b);
  const double noise = std::hypot(error_of_mean(a, gated.metric), error_of_mean(b, gated.metric));
  if (gated.is_part && *in_b - *in_a < 2 * noise) {
    gate.caveats.push_back(
        fmt::format("its {}{} went {}, within the noise", gated.name, place, change));
  } else {
    gate.failures.push_back(fmt::format("B's {}{} is worse by more than {}: {}", gated.name, place,
                                        gate.allowed(), change));
  }
}

/// Means that agree by chance, in noise that is larger than the limit, are no evidence.
void check_latency_noise(const Run& a, const Run& b, const std::string& place, Gate& gate) {
  const std::optional<double> in_a = a.value(Metric::kTime);
  const std::optional<double> in_b = b.value(Metric::kTime);
  if (!a.serves || !in_a || !in_b) return;
  const double noise = std::hypot(a.figures.at(Metric::kTime).error.value_or(0),
                                  b.figures.at(Metric::kTime).error.value_or(0));
  const bool is_noisy = noise > std::max(gate.limit, VerdictOptions{}.threshold) * *in_a;
  if (!is_noisy || *in_b + 2 * noise <= *in_a * (1 + gate.limit)) return;
  gate.failures.push_back(fmt::format(
      "the noise, at {} of the mean latency{}, could hide more than {}; run more repeats",
      format_percent(noise / *in_a), place, gate.allowed()));
}

/// A queue takes time to build, so a much shorter load is an easier one.
void check_request_count(const Run& a, const Run& b, const std::string& place, Gate& gate) {
  if (!a.serves || !a.completed || !b.completed) return;
  const auto sent = [](const Run& side) {
    return std::round((*side.completed + side.failed.value_or(0)) / static_cast<double>(side.runs));
  };
  // Where failures are not counted, the requests that are missing may be just those.
  const double least_share = b.failed ? 0.5 : 1 - kMostFailedRequests;
  if (sent(b) >= least_share * sent(a)) return;
  gate.failures.push_back(fmt::format("B has only {}{}, where A has {}",
                                      count_of(sent(b), "request"), place, format_number(sent(a))));
}

void check_result(const Run& a, const Run& b, const std::string& place, Gate& gate) {
  if (!b.passed()) {
    return gate.failures.push_back(fmt::format("B's result{} is {}", place, name_of(b.status)));
  }
  if (b.failed > 0) {
    const std::string text = fmt::format("{} of B's {} requests{} failed, and are in no latency",
                                         *b.failed, *b.failed + b.completed.value_or(0), place);
    (failed_share(b) > failed_share(a) ? gate.failures : gate.caveats).push_back(text);
  }
  check_doubts(a, b, place, gate);
  const std::size_t failures = gate.failures.size();
  for (const GatedMetric& gated : kGatedMetrics) {
    // The others mostly follow from the first that is worse.
    if (gate.failures.size() == failures) check_metric(gated, a, b, place, gate);
  }
  if (gate.failures.size() == failures) check_latency_noise(a, b, place, gate);
  check_request_count(a, b, place, gate);
}

void check_results_of_repeats(const std::vector<Run>& a, const Repeats& b, Gate& gate) {
  check_results(a, benchmark_results(b), gate);
  for (const RunRecord* record : b.passed()) {
    if (gate.passed() && benchmark_results({.records = {*record}}).size() < a.size()) {
      gate.failures.push_back(record->path + " lacks some of the results");
    }
  }
}

double mean_wall(const Repeats& repeats) {
  std::vector<double> times;
  for (const RunRecord* record : repeats.passed()) times.push_back(to_double(*record->wall));
  return mean(times).value_or(0);
}

}  // namespace

void check_against_logs(const PaceDiff& logged, Diff& traced) {
  if (traced.gate && traced.gate->passed()) {
    for (const std::string& failure : logged.gate->failures) {
      traced.gate->failures.push_back("in their logs, " + failure);
    }
    for (const std::string& caveat : logged.gate->caveats) {
      traced.gate->caveats.push_back("in their logs, " + caveat);
    }
  }
  const std::optional<double> by_trace = traced.judgement.ratio();
  const std::optional<double> by_log = logged.judgement.ratio();
  if (!by_trace || !by_log) return;
  const std::optional<Difference> difference = trace_against_log(*by_trace, *by_log, {});
  if (!difference) return;
  traced.comparability.insert(traced.comparability.begin(), *difference);
  const Verdict other = logged.judgement.verdict;
  if (other != Verdict::kUnsure && other != traced.judgement.verdict) {
    traced.judgement.verdict = Verdict::kUnsure;
  }
}

void check_results(const std::vector<Run>& a, const std::vector<Run>& b, Gate& gate) {
  for (const Run& own : a) {
    if (!own.passed()) continue;
    const Identity identity = identity_of(own, a);
    if (const Run* other = counterpart_of(own, identity, b)) {
      check_result(own, *other, identity.place, gate);
    } else if (a.size() == 1 && b.size() == 1) {
      const std::optional<std::string> demand = other_demand(own, b[0]);
      gate.failures.push_back(
          "B had another load: " +
          (demand ? "only A has " + *demand : "only B has " + *other_demand(b[0], own)));
    } else {
      gate.failures.push_back("B has no result like A's" + identity.place);
    }
  }
}

void weigh_advantages(const Repeats& a, const Repeats& b, Judgement& judgement,
                      std::vector<Difference>& comparability) {
  const std::vector<Run> of_a = benchmark_results(a);
  const std::vector<Run> of_b = benchmark_results(b);
  for (const Run& own : of_a) {
    const Identity identity = identity_of(own, of_a);
    const Run* other = counterpart_of(own, identity, of_b);
    if (other == nullptr) continue;
    for (const Advantage& advantage : advantages_in(own, *other, identity.place)) {
      comparability.insert(comparability.begin(), advantage.difference);
      const Verdict in_spite_of_it = advantage.of_b ? Verdict::kSlower : Verdict::kFaster;
      if (judgement.verdict != in_spite_of_it) judgement.verdict = Verdict::kUnsure;
    }
  }
}

void check_records(const Repeats* a, const Repeats* b, Gate& gate) {
  if (b == nullptr) return;
  const auto failed = std::ranges::find_if_not(b->records, &RunRecord::passed);
  if (failed != b->records.end()) {
    gate.failures.push_back(fmt::format("{} of B's {} runs did not pass: {}",
                                        b->records.size() - b->passed().size(), b->records.size(),
                                        failed->outcome()));
  }
  for (const auto& [code, message] : b->warnings) {
    if (code == "unfinished-run") gate.failures.push_back(message);
  }
  if (a == nullptr) return;
  const std::vector<Run> results = benchmark_results(*a);
  if (!results.empty()) check_results_of_repeats(results, *b, gate);
  const double in_a = mean_wall(*a);
  const double in_b = mean_wall(*b);
  if (in_b - in_a > std::max(gate.limit * in_a, kLeastWallChangeNs)) {
    gate.caveats.push_back(fmt::format("B's whole run took {}, and A's {}",
                                       format_time(to_nanos(in_b)), format_time(to_nanos(in_a))));
  }
}

}  // namespace laptime
