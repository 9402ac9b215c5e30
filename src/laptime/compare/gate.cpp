#include "laptime/compare/gate.h"

#include <fmt/format.h>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/compare/basis.h"
#include "laptime/compare/groups.h"
#include "laptime/compare/result_gate.h"
#include "laptime/compare/step_gate.h"
#include "laptime/ingest/record_runs.h"

namespace laptime {
namespace {

// Starting a process varies by this much, whatever it does.
constexpr double kMinWallChangeNs = 1e9;

void add_findings(const Gate& other, const std::string& prefix, Gate& gate) {
  for (const std::string& failure : other.failures) gate.failures.push_back(prefix + failure);
  for (const std::string& caveat : other.caveats) gate.caveats.push_back(prefix + caveat);
}

/// Gates both runs' traces and their logs; or one's log against the other's trace.
void check_traces_and_logs(const Run& a, const Run& b, const VerdictOptions& options, Gate& gate) {
  const Run* traced_a = a.timed_by(Basis::kTrace);
  const Run* traced_b = b.timed_by(Basis::kTrace);
  const Run* logged_a = a.timed_by(Basis::kLog);
  const Run* logged_b = b.timed_by(Basis::kLog);
  const Run* steps_a = logged_a != nullptr ? logged_a : traced_a;
  const Run* steps_b = logged_b != nullptr ? logged_b : traced_b;
  if (steps_a == nullptr) return;
  if (steps_b == nullptr) {
    gate.failures.emplace_back("B logged no steps, so it may not have done A's work");
    return;
  }
  const bool are_timed_alike = steps_a->steps->timed == steps_b->steps->timed;
  // The hook's logs miss nothing, and its traces have stacks, which slow the host too much to
  // judge.
  const bool are_of_hook = steps_a->steps->log.is_of_hook() && steps_b->steps->log.is_of_hook();
  if (traced_a == nullptr || traced_b == nullptr || are_of_hook) {
    const char* prefix = a.basis == Basis::kResult ? "in their steps, " : "";
    if (are_timed_alike) {
      add_findings(check_steps(*steps_a, *steps_b, options, gate.limit), prefix, gate);
    }
    return;
  }
  const char* prefix = a.basis == Basis::kTrace ? "" : "in their traces, ";
  add_findings(check_steps(*traced_a, *traced_b, options, gate.limit), prefix, gate);
  if (logged_a != nullptr && logged_b != nullptr && are_timed_alike && gate.passed()) {
    add_findings(check_steps(*logged_a, *logged_b, options, gate.limit), "in their logs, ", gate);
  } else if (logged_a != nullptr && logged_b == nullptr && b.records) {
    gate.caveats.emplace_back("only A logged its steps, so B is judged by its trace alone");
  }
}

/// Wall times are gated where there are no steps, and where weak steps hide a longer run. But a
/// server's load lasts as long as its arrivals do.
void check_wall_times(const Run& a, const Run& b, const VerdictOptions& options, Gate& gate) {
  const Run* wall_a = a.timed_by(Basis::kWall);
  const Run* wall_b = b.timed_by(Basis::kWall);
  if (wall_a == nullptr || wall_b == nullptr || !gate.passed()) return;
  const bool are_the_basis = a.basis == Basis::kWall && b.basis == Basis::kWall;
  const bool are_offline_results =
      a.basis == Basis::kResult && !a.serves && timed_by_steps(a) == nullptr;
  if (!are_the_basis && !are_offline_results && !steps_hide_slowdown(a, b, gate.limit)) return;
  const char* prefix = are_the_basis ? "" : "by their wall times, ";
  add_findings(check_steps(*wall_a, *wall_b, options, gate.limit), prefix, gate);
}

void check_blind_spots(const Comparison& comparison, Gate& gate) {
  if (!gate.passed() || !comparison.of_steps) return;
  const Nanos allowed = fraction_of(comparison.of_steps->a, gate.limit);
  for (const auto& [reason, time] : comparison.blind_spots) {
    if (!time || comparison.of_steps->delta() + *time > allowed) gate.failures.push_back(reason);
  }
}

/// A repeat that failed or never finished is in no mean, and may have been the slow one.
void check_repeats(const Run& b, Gate& gate) {
  const std::vector<RunRecord>& records = b.records->records;
  const auto failed = std::ranges::find_if_not(records, &RunRecord::passed);
  if (failed != records.end()) {
    gate.failures.push_back(fmt::format("{} of B's {} runs did not pass: {}",
                                        records.size() - b.records->passed().size(), records.size(),
                                        failed->outcome()));
  }
  for (const auto& [code, message] : b.records->warnings) {
    if (code == "unfinished-run") gate.failures.push_back(message);
  }
  for (const Difference& doubt : b.doubts) {
    if (doubt.field == kUnreadTrace) gate.failures.push_back("B " + doubt.message);
  }
}

void check_recorded_results(const RecordedResults& a, const RecordedResults& b,
                            const CompareOptions& options, Gate& gate) {
  check_results(a.means, b.means, options, gate);
  for (const auto& [path, count] : b.counts) {
    if (gate.passed() && count < a.means.size()) {
      gate.failures.push_back(path + " lacks some of the results");
    }
  }
}

double mean_wall_time(const Repeats& repeats) {
  std::vector<double> times;
  for (const RunRecord* record : repeats.passed()) {
    times.push_back(to_double(record->wall.value_or(0ns)));
  }
  return mean(times).value_or(0);
}

void note_longer_whole_run(const Repeats& a, const Repeats& b, Gate& gate) {
  const double in_a = mean_wall_time(a);
  const double in_b = mean_wall_time(b);
  if (in_b - in_a <= std::max(gate.limit * in_a, kMinWallChangeNs)) return;
  gate.caveats.push_back(fmt::format("B's whole run took {}, and A's {}",
                                     format_time(to_nanos(in_b)), format_time(to_nanos(in_a))));
}

void check_same_model(const Run& a, const Run& b, const CompareOptions& options, Gate& gate) {
  if (!differ_in("model", a, b) || options.allows("model", FactRole::kModel)) return;
  gate.failures.emplace_back("B is of another model; if that is the point, use --allow model");
}

/// The figure that the verdict is on may be none that the gate on results knows.
void check_compared_figure(const Run& a, const Run& b, const Comparison& comparison,
                           const CompareOptions& options, Gate& gate) {
  if (!gate.passed()) return;
  if (b.suspect) {
    gate.failures.emplace_back("B may not have done all of A's work");
    return;
  }
  // A server's latency has been gated, down to what its client can measure.
  const bool is_gated_metric = comparison.metric == Metric::kTime || options.metric;
  if (a.serves && is_gated_metric) return;
  if (a.basis == Basis::kLatency && is_gated_metric && !was_paused(a) && !was_paused(b)) return;
  const std::string_view figure = name_of(comparison.metric);
  if (comparison.ratio > 1 + gate.limit) {
    gate.failures.push_back(fmt::format("B's {} is worse by more than {}", figure, gate.allowed()));
  } else if (comparison.verdict == Verdict::kUnsure && comparison.interval &&
             comparison.interval->high > 1 + gate.limit && !a.serves) {
    gate.failures.push_back(fmt::format(
        "the verdict is unsure, and B's {} may be worse by more than {}", figure, gate.allowed()));
  }
}

}  // namespace

std::string Gate::allowed() const {
  return fmt::format("the {:g}% allowed", limit * 100);
}

std::string Gate::reason() const {
  if (!passed()) return join(failures, "; and ");
  const std::string answer = "B is not slower by more than " + allowed();
  return caveats.empty() ? answer : answer + "; but " + join(caveats, "; and ");
}

Gate check_gate(const Run& a, const Run& b, const Comparison& comparison,
                const CompareOptions& options, double limit) {
  Gate gate{limit};
  if ((a.basis == Basis::kResult) != (b.basis == Basis::kResult)) {
    gate.failures.emplace_back("only one is a result or a table, so the two were not timed alike");
    return gate;
  }
  check_traces_and_logs(a, b, options.verdict, gate);
  check_blind_spots(comparison, gate);
  check_wall_times(a, b, options.verdict, gate);
  if (b.records) check_repeats(b, gate);
  if (a.records && b.records) {
    if (!was_paused(a) && !was_paused(b)) {
      check_recorded_results(*a.recorded_results, *b.recorded_results, options, gate);
    }
    note_longer_whole_run(*a.records, *b.records, gate);
  } else if (a.basis == Basis::kResult && b.basis == Basis::kResult) {
    check_results({a}, {b}, options, gate);
  }
  if (a.basis == Basis::kResult) check_same_model(a, b, options, gate);
  if (!comparison.of_steps) check_compared_figure(a, b, comparison, options, gate);
  if (a.replicas != 1 || b.replicas != 1) {
    gate.caveats.emplace_back("the throughput of replicas is extrapolated, and was not measured");
  }
  return gate;
}

}  // namespace laptime
