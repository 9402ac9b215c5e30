#include "laptime/compare/basis.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/ingest/step_runs.h"
#include "laptime/model/record/repeats.h"
#include "laptime/model/steps/statistics.h"
#include "laptime/readers/logs/reader.h"

namespace laptime {
namespace {

// Even the quickest process takes this much longer now and then.
constexpr Nanos kMinHiddenSlowdown = 200ms;

bool is_longer_by(const Run& a, const Run& b, double limit) {
  return to_double(b.steps->step) > to_double(a.steps->step) * (1 + limit);
}

bool is_indirectly_timed(const Run& run) {
  return run.steps->log.is_whole_run || is_indirect_format(run.format);
}

bool has_traced_steps(const Run& run) {
  const Run* traced = run.timed_by(Basis::kTrace);
  return traced != nullptr && has_whole_steps(*traced);
}

void replace_timing(Run retimed, Run& run) {
  retimed.name = run.name;
  retimed.alternatives = std::move(run.alternatives);
  run = std::move(retimed);
}

/// Does nothing if the run has no such alternative.
void time_by(Basis basis, Run& run) {
  const Run* alternative = run.timed_by(basis);
  if (alternative != nullptr && alternative != &run) replace_timing(*alternative, run);
}

/// Later steps may hold other work, such as checkpoints, so they count in all runs or in none.
void agree_on_steps_after_trace(const std::vector<Run*>& runs) {
  const auto leaves_out = [](const Run* run) {
    return run->steps && run->steps->log.leaves_out_after_trace;
  };
  if (std::ranges::none_of(runs, leaves_out)) return;
  for (Run* run : runs) {
    if (run->before_trace) replace_timing(*run->before_trace, *run);
  }
}

/// Returns false, and changes neither, unless both can be timed so.
bool time_both_by(Basis basis, Run& a, Run& b) {
  if (a.timed_by(basis) == nullptr || b.timed_by(basis) == nullptr) return false;
  time_by(basis, a);
  time_by(basis, b);
  return true;
}

bool has_benchmark_results(const Run& run) {
  return run.records && !run.recorded_results->means.empty();
}

void choose_for_pair(Run& a, Run& b, std::vector<RunDifference>& notes) {
  if ((was_paused(a) || was_paused(b)) && time_both_by(Basis::kLog, a, b)) return;
  if (time_both_by(Basis::kResult, a, b) || time_both_by(Basis::kLog, a, b)) return;
  const Run* steps_a = timed_by_steps(a);
  const Run* steps_b = timed_by_steps(b);
  if (steps_a != nullptr && steps_b != nullptr) {
    // Two traces are more alike than a trace and a log.
    const bool are_traced = has_traced_steps(a) && has_traced_steps(b);
    time_by(are_traced ? Basis::kTrace : steps_a->basis, a);
    time_by(are_traced ? Basis::kTrace : steps_b->basis, b);
    return;
  }
  const std::string without_steps = steps_a == nullptr ? a.source : b.source;
  const bool only_one_has_steps = (steps_a == nullptr) != (steps_b == nullptr);
  // A load lasts as long as its arrivals do, so its wall time says little of the server.
  const bool by_latency = time_both_by(Basis::kLatency, a, b);
  if (!by_latency && !time_both_by(Basis::kWall, a, b)) {
    time_both_by(Basis::kTrace, a, b);
    return;
  }
  if (has_benchmark_results(a) && has_benchmark_results(b)) {
    notes.push_back({{"results", by_latency ? Severity::kInfo : Severity::kWarning,
                      "both hold a benchmark's results, of which diff does not show each figure; "
                      "`laptime compare` does"}});
  } else if (only_one_has_steps) {
    notes.push_back({{"steps", Severity::kWarning,
                      without_steps + " has no steps, so whole runs are compared"}});
  }
}

/// Returns a sentence on the first two runs whose steps hide that one ran longer.
std::optional<std::string> find_hidden_slowdown(const std::vector<Run*>& runs, double threshold) {
  for (const Run* a : runs) {
    for (const Run* b : runs) {
      const bool are_by_steps = a->basis == Basis::kLog || b->basis == Basis::kLog;
      if (!are_by_steps || !a->steps || !b->steps || !steps_hide_slowdown(*a, *b, threshold)) {
        continue;
      }
      return fmt::format(
          "{} ran for {} and {} for {}, which their steps, of {} and {}, do not show; those come "
          "from a bar, wall times or a total, and may miss some of the work",
          a->source, format_time(a->timed_by(Basis::kWall)->steps->step), b->source,
          format_time(b->timed_by(Basis::kWall)->steps->step), format_time(a->steps->step),
          format_time(b->steps->step));
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<RunDifference> choose_basis(std::vector<Run>& runs, double threshold,
                                        Warnings& warnings) {
  std::vector<Run*> passed;
  for (Run& run : runs) {
    if (run.passed()) passed.push_back(&run);
  }
  agree_on_steps_after_trace(passed);
  std::vector<RunDifference> notes;
  // Among more runs, one that lacks a log must not cost the others theirs.
  if (runs.size() == 2 && passed.size() == 2) choose_for_pair(runs[0], runs[1], notes);
  if (std::ranges::any_of(passed, [](const Run* run) { return run->basis == Basis::kWall; })) {
    notes.push_back({{"wall_time", Severity::kWarning, kWallTimeNote}});
  }
  if (const std::optional<std::string> reason = find_hidden_slowdown(passed, threshold)) {
    for (Run* run : passed) {
      if (run->steps) time_by(Basis::kWall, *run);
    }
    notes.push_back({{"steps", Severity::kWarning, *reason}});
    warnings.push_back({"wall-differs", *reason + ", so whole runs are compared"});
  }
  return notes;
}

bool was_paused(const Run& run) {
  return run.records && run.records->typical().was_paused();
}

const Run* timed_by_steps(const Run& run) {
  if (const Run* logged = run.timed_by(Basis::kLog)) return logged;
  return has_traced_steps(run) ? run.timed_by(Basis::kTrace) : nullptr;
}

bool steps_hide_slowdown(const Run& a, const Run& b, double limit) {
  const Run* steps_a = timed_by_steps(a);
  const Run* steps_b = timed_by_steps(b);
  const Run* wall_a = a.timed_by(Basis::kWall);
  const Run* wall_b = b.timed_by(Basis::kWall);
  if (steps_a == nullptr || steps_b == nullptr || wall_a == nullptr || wall_b == nullptr) {
    return false;
  }
  return (is_indirectly_timed(*steps_a) || is_indirectly_timed(*steps_b)) &&
         wall_b->steps->step - wall_a->steps->step > kMinHiddenSlowdown &&
         is_longer_by(*wall_a, *wall_b, limit) && !is_longer_by(*steps_a, *steps_b, limit);
}

}  // namespace laptime
