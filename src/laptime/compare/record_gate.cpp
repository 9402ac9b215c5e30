#include "laptime/compare/record_gate.h"

#include <fmt/format.h>

#include <cmath>

#include "laptime/base/statistics.h"
#include "laptime/base/units.h"
#include "laptime/results/from_runs.h"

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
std::optional<std::string> other_demand(const Result& a, const Result& b) {
  for (const auto& [name, field] : a.fields) {
    const bool is_demand = field.role == FieldRole::kWorkload || field.role == FieldRole::kShape ||
                           field.role == FieldRole::kDataset || field.role == FieldRole::kLoad ||
                           (field.role == FieldRole::kPrecision && !a.serves);
    if (!is_demand || name == "num_prompts") continue;
    // A limit on the load that B does not state is one that it did not have.
    if (b.fields.contains(name) ? !is_same(field, b.fields.at(name))
                                : field.role == FieldRole::kLoad) {
      return fmt::format("{} {}", name, field.value);
    }
  }
  return std::nullopt;
}

/// Names may differ, as labels do, but one of the same name is the best match.
const Result* counterpart_of(const Result& own, const std::vector<Result>& others) {
  const Result* found = nullptr;
  for (const Result& other : others) {
    if (other_demand(own, other) || other_demand(other, own)) continue;
    if (found == nullptr || other.name == own.name) found = &other;
  }
  return found;
}

double failed_share(const Result& result) {
  const double failed = result.failed.value_or(0);
  return failed == 0 ? 0 : failed / (failed + result.completed.value_or(0));
}

/// Between repeats if there are any, and else between requests.
double error_of_mean(const Result& result, Metric metric) {
  if (const std::optional<double> error = result.figures.at(metric).error) return *error;
  if (!result.deviations.contains(metric) || !(result.completed > 0)) return 0;
  return result.deviations.at(metric) / std::sqrt(*result.completed);
}

void check_metric(const GatedMetric& gated, const Result& a, const Result& b,
                  const std::string& place, Gate& gate) {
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

void check_result(const Result& a, const Result& b, const std::string& place, Gate& gate) {
  if (!b.passed()) {
    return gate.failures.push_back(fmt::format("B's result{} is {}", place, name_of(b.status)));
  }
  if (b.failed > 0) {
    const std::string text = fmt::format("{} of B's {} requests{} failed, and are in no latency",
                                         *b.failed, *b.failed + b.completed.value_or(0), place);
    (failed_share(b) > failed_share(a) ? gate.failures : gate.caveats).push_back(text);
  }
  for (const Difference& doubt : b.doubts) {
    if (doubt.field == "interrupted" || doubt.field == "status") {
      gate.failures.push_back("B" + place + " " + doubt.message);
    } else if (doubt.field == "client-limited") {
      gate.caveats.push_back("B" + place + " " + doubt.message);
    }
  }
  const std::size_t failures = gate.failures.size();
  for (const GatedMetric& gated : kGatedMetrics) {
    // The others mostly follow from the first that is worse.
    if (gate.failures.size() == failures) check_metric(gated, a, b, place, gate);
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

void check_results(const std::vector<Result>& a, const std::vector<Result>& b, Gate& gate) {
  for (const Result& own : a) {
    if (!own.passed()) continue;
    const std::string place = a.size() > 1 && !own.name.empty() ? " at " + own.name : "";
    if (const Result* other = counterpart_of(own, b)) {
      check_result(own, *other, place, gate);
    } else if (a.size() == 1 && b.size() == 1) {
      const std::optional<std::string> demand = other_demand(own, b[0]);
      gate.failures.push_back(
          "B had another load: " +
          (demand ? "only A has " + *demand : "only B has " + *other_demand(b[0], own)));
    } else {
      gate.failures.push_back("B has no result like A's" + place);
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
  const std::vector<Result> results = benchmark_results(*a);
  check_results(results, benchmark_results(*b), gate);
  for (const RunRecord* record : b->passed()) {
    if (!results.empty() && benchmark_results({.records = {*record}}).size() < results.size()) {
      if (gate.passed()) gate.failures.push_back(record->path + " lacks some of the results");
    }
  }
  const double in_a = mean_wall(*a);
  const double in_b = mean_wall(*b);
  if (in_b - in_a > std::max(gate.limit * in_a, kLeastWallChangeNs)) {
    gate.caveats.push_back(fmt::format("B's whole run took {}, and A's {}",
                                       format_time(to_nanos(in_b)), format_time(to_nanos(in_a))));
  }
}

}  // namespace laptime
