// laptime diff A B
#include "laptime/base/error.h"
#include "laptime/base/units.h"
#include "laptime/cli/runs.h"
#include "laptime/cli/terminal.h"
#include "laptime/record/contents.h"
#include "laptime/results/files.h"
#include "laptime/views/diff_report.h"
#include "laptime/views/pace_diff_report.h"

namespace laptime::cli {
namespace {

struct DiffCommand {
  explicit DiffCommand(const Host& host) : runs(host) {}

  RunLoader runs;
  DiffOptions options;
  std::optional<Gate> gate;  // of the last report
  bool unsure = false;
  std::vector<Difference> of_records;

  Report report_on(const auto& a, const auto& b) {
    auto result = diff(a, b, options);
    result.comparability.insert(result.comparability.end(), of_records.begin(), of_records.end());
    gate = result.gate;
    unsure = result.judgement.verdict == Verdict::kUnsure;
    return diff_report(result, runs.output.view());
  }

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
    note_records(std::get_if<Repeats>(&a), std::get_if<Repeats>(&b));
    if (runs.is_traced(a) && runs.is_traced(b)) {
      const Job first = runs.job_of(std::move(a));
      return report_on(first, runs.job_of(std::move(b)));
    }
    const Pace first = runs.pace_of(a);
    const Pace second = runs.pace_of(b);
    const bool first_by_wall = first.log.format == kWallTime;
    if (first_by_wall == (second.log.format == kWallTime)) return report_on(first, second);
    const std::string lack = (first_by_wall ? first : second).log.name + " has no steps";
    if (a.index() != b.index()) {
      throw Error(lack + ", and its wall time cannot be set against the other's steps");
    }
    of_records.push_back({"steps", Severity::kWarning, lack + ", so whole runs are compared"});
    return report_on(runs.pace_of(a, true), runs.pace_of(b, true));
  }

  void note_records(const Repeats* a, const Repeats* b) {
    for (const Repeats* side : {a, b}) {
      if (side == nullptr || !side->passed().empty()) continue;
      throw Error(side->name +
                  ": did not pass, so it has no time to compare: " + side->typical().outcome());
    }
    of_records = record_differences(a, b);
    const auto has_results = [](const Repeats* side) {
      Warnings unread;
      return side != nullptr &&
             !load_result_files(written_by_command(side->typical()), unread).empty();
    };
    if (has_results(a) && has_results(b)) {
      of_records.insert(
          of_records.begin(),
          {"results", Severity::kWarning,
           "both hold a benchmark's results, which diff does not read; `laptime compare` does"});
    }
  }

  Exit run(const std::vector<std::string>& paths) {
    runs.output.emit(report(paths));
    if (!gate) return Exit::kDone;
    if (!gate->passed || unsure) {
      print_message(gate->passed ? "gate passed" : "gate failed", gate->reason);
    }
    return gate->passed ? Exit::kDone : Exit::kCheckFailed;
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
