// laptime diff A B
#include "laptime/base/error.h"
#include "laptime/base/units.h"
#include "laptime/commands/diff/pace_diff_report.h"
#include "laptime/commands/diff/report.h"
#include "laptime/commands/runs.h"
#include "laptime/commands/terminal.h"
#include "laptime/compare/record_gate.h"
#include "laptime/compare/wall_check.h"
#include "laptime/ingest/from_runs.h"
#include "laptime/ingest/record_contents.h"

namespace laptime::cli {
namespace {

struct DiffCommand {
  explicit DiffCommand(const Host& host) : runs(host) {}

  RunLoader runs;
  DiffOptions options;
  std::optional<Gate> gate;  // of the last report
  std::optional<Repeats> record_a;
  std::optional<Repeats> record_b;
  std::vector<Difference> of_records;

  Report report(const std::vector<std::string>& paths) {
    if (paths.size() != 2) {
      throw Error(
          "diff compares two runs, A and B, but was given " + count_of(paths.size(), "path") +
          (paths.size() > 2
               ? "; for a run of several files, name its folder or put its pattern in quotes"
               : ""));
    }
    runs.output.check(paths);
    LoadedRun a = runs.load_one(paths[0]);
    LoadedRun b = runs.load_one(paths[1]);
    record_a = record_in(a);
    record_b = record_in(b);
    of_records = record_differences(pointer_to(record_a), pointer_to(record_b));
    if (runs.is_traced(a) && runs.is_traced(b)) return report_on_traces(std::move(a), std::move(b));
    return report_on_logs(a, b);
  }

  static const Repeats* pointer_to(const std::optional<Repeats>& record) {
    return record ? &*record : nullptr;
  }

  static std::optional<Repeats> record_in(const LoadedRun& run) {
    const auto* record = std::get_if<Repeats>(&run);
    if (record == nullptr) return std::nullopt;
    if (record->passed().empty()) {
      throw Error(record->name +
                  ": did not pass, so it has no time to compare: " + record->typical().outcome());
    }
    return *record;
  }

  Report finish(auto result) {
    result.comparability.insert(result.comparability.end(), of_records.begin(), of_records.end());
    if (record_a && record_b) {
      weigh_advantages(*record_a, *record_b, result.judgement, result.comparability);
    }
    if (result.gate) check_records(pointer_to(record_a), pointer_to(record_b), *result.gate);
    gate = result.gate;
    return diff_report(result, runs.output.view());
  }

  Report report_on_traces(LoadedRun a, LoadedRun b) {
    const Job first = runs.job_of(std::move(a));
    const Job second = runs.job_of(std::move(b));
    Diff traced = diff(first, second, options);
    // Logs need not have the stage or the rank.
    const Selection& selection = runs.input.selection();
    if (has_log(record_a) && has_log(record_b) && !selection.stage && !selection.rank) {
      const StepStatistics logged_a = runs.pace_of(*record_a);
      const StepStatistics logged_b = runs.pace_of(*record_b);
      check_against_logs(diff(logged_a, logged_b, options), traced);
    } else if (traced.gate && has_log(record_a) && record_b && !has_log(record_b)) {
      traced.gate->caveats.emplace_back(
          "only A logged its steps, so B is judged by its trace alone");
    }
    return finish(std::move(traced));
  }

  static bool has_log(const std::optional<Repeats>& record) {
    return record && record->typical().steps && record->typical().steps->format != kTraceSteps;
  }

  Report report_on_logs(const LoadedRun& a, const LoadedRun& b) {
    const StepStatistics first = runs.pace_of(a);
    const StepStatistics second = runs.pace_of(b);
    const bool first_by_wall = first.log.format == kWallTime;
    const bool second_by_wall = second.log.format == kWallTime;
    if (first_by_wall && second_by_wall) return report_on_whole_runs(first, second);
    if (!first_by_wall && !second_by_wall) return report_on_steps(first, second);
    const std::string lack = (first_by_wall ? first : second).log.name + " has no steps";
    if (a.index() != b.index()) {
      throw Error(lack + ", and its wall time cannot be set against the other's steps");
    }
    of_records.push_back({"steps", Severity::kWarning, lack + ", so whole runs are compared"});
    const StepStatistics whole_a = runs.pace_of(a, true);
    const StepStatistics whole_b = runs.pace_of(b, true);
    PaceDiff result = diff(whole_a, whole_b, options);
    if (result.gate && second_by_wall) {
      result.gate->failures.emplace_back("B logged no steps, so it may not have done A's work");
    }
    return finish(std::move(result));
  }

  /// Weak evidence of steps cannot clear a record whose wall time is longer.
  Report report_on_steps(const StepStatistics& a, const StepStatistics& b) {
    PaceDiff by_steps = diff(a, b, options);
    // A stage or a rank is not meant to be the whole run.
    const Selection& selection = runs.input.selection();
    if (!record_a || !record_b || selection.stage || selection.rank) {
      return finish(std::move(by_steps));
    }
    const StepStatistics wall_a = runs.pace_of(*record_a, true);
    const StepStatistics wall_b = runs.pace_of(*record_b, true);
    const auto hides = [&](double limit) {
      return hides_slower_run({a, wall_a}, {b, wall_b}, limit);
    };
    if (!hides(options.verdict.threshold) && !(options.fail_above && hides(*options.fail_above))) {
      return finish(std::move(by_steps));
    }
    of_records.insert(of_records.begin(), {"steps", Severity::kWarning,
                                           hidden_slowdown_text({a, wall_a}, {b, wall_b})});
    if (!by_steps.gate || by_steps.gate->passed()) return report_on_whole_runs(wall_a, wall_b);
    // A gate that has failed stays so.
    if (by_steps.judgement.verdict != Verdict::kSlower) {
      by_steps.judgement.verdict = Verdict::kUnsure;
    }
    return finish(std::move(by_steps));
  }

  /// A load lasts as long as its arrivals do, so its wall time says little of the server.
  Report report_on_whole_runs(const StepStatistics& a, const StepStatistics& b) {
    const std::optional<StepStatistics> latency_a = latency_of(*record_a);
    const std::optional<StepStatistics> latency_b = latency_of(*record_b);
    const bool have_latency = latency_a && latency_b;
    if (have_latency ||
        (!benchmark_results(*record_a).empty() && !benchmark_results(*record_b).empty())) {
      of_records.insert(of_records.begin(),
                        {"results", have_latency ? Severity::kInfo : Severity::kWarning,
                         "both hold a benchmark's results, of which diff does not show each "
                         "figure; `laptime compare` does"});
    }
    if (!have_latency) return finish(diff(a, b, options));
    PaceDiff result = diff(*latency_a, *latency_b, options);
    // The results are gated figure by figure.
    if (result.gate) result.gate = Gate{result.gate->limit};
    return finish(std::move(result));
  }

  Exit run(const std::vector<std::string>& paths) {
    runs.output.emit(report(paths));
    if (!gate) return Exit::kDone;
    if (!gate->passed() || !gate->caveats.empty()) {
      print_message(gate->passed() ? "gate passed" : "gate failed", gate->reason());
    }
    return gate->passed() ? Exit::kDone : Exit::kCheckFailed;
  }
};

}  // namespace

Command diff_command(const Host& host) {
  const auto state = std::make_shared<DiffCommand>(host);
  Command command{
      .name = "diff",
      .summary = "Show why run B is slower, or faster, than run A",
      .examples =
          "  laptime diff before.json.gz after.json.gz\n"
          "  laptime diff h100.json.gz mi300x.json.gz -o report.md\n"
          "  laptime diff 4gpus/ 8gpus/\n"
          "  laptime diff before.log after.log\n"
          "  laptime diff baseline.laptime trace.json.gz --fail-above 5%",
      .paths_help = "Two of them, A and B: each a run, as for analyze or steps",
      .options = {{"--fail-above", "PERCENT", "Exit with 1 if B may be slower by more than this",
                   [state](auto& text) { state->options.fail_above = parse_percent(text); }}},
      .run = [state](auto& paths) { return state->run(paths); },
      .report = [state](auto& paths) { return state->report(paths); }};
  declare_verdict(command.options, state->options.verdict);
  state->runs.declare(command.options);
  return command;
}

}  // namespace laptime::cli
