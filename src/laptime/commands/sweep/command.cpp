// The options of `laptime sweep PLAN -o DIR`.
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/options.h"
#include "laptime/commands/measuring.h"
#include "laptime/commands/save/reports.h"
#include "laptime/commands/sweep/report.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/measure/sweep/slurm.h"
#include "laptime/report/render.h"

namespace laptime::cli {
namespace {

/// Checks the plan's options for the comparison now, so that a mistake does not cost hours of runs.
void check_comparison(const Sweep& sweep, const CompareOptions& typed) {
  const CompareOptions options = with_plan(typed, sweep.plan.comparison);
  for (const std::string& word : options.allow) {
    if (std::ranges::count(sweep.plan.axes, word, &Axis::name) == 0) check_allowed(word);
  }
  std::vector<Run> results;
  results.reserve(sweep.points.size());
  for (const SweepPoint& point : sweep.points) {
    results.push_back({.name = point.name.label, .source = point.folder});
  }
  if (options.baseline) labelled(results, *options.baseline, "baseline");
}

struct SweepCommand {
  explicit SweepCommand(const Host& host) : comparer(host) {}

  ComparisonOptions comparer;
  std::vector<std::string> outputs;
  bool dry_run = false;
  bool retry = false;
  bool slurm = false;
  std::optional<std::string> task;

  void run_unfinished(Sweep& sweep) const {
    sweep.open(retry, std::ranges::count(comparer.options().allow, "code") > 0);
    comparer.runs.output.check_writable();
    sweep.run_unfinished(retry, slurm, print_progress);
  }

  Exit run(const std::vector<std::string>& paths) {
    OutputOptions& output = comparer.runs.output;
    const std::string folder = output.take_folder(outputs, true);
    if (paths.size() != 1 || (folder.empty() && !dry_run)) {
      throw Error("sweep needs a plan and a folder: laptime sweep PLAN.yaml -o DIR");
    }
    output.check(paths);
    Sweep sweep(read_plan(paths[0]), folder);
    with_error_prefix(paths[0], [&] { check_comparison(sweep, comparer.options()); });
    if (dry_run) {
      output.emit(plan_report(sweep, sweep.unfinished(retry)));
      return Exit::kDone;
    }
    if (task) {
      sweep.run_task(task.value(), retry, print_progress);
      return Exit::kDone;
    }
    print_warnings(sweep.plan.warnings);
    try {
      run_unfinished(sweep);
    } catch (const Interrupted&) {
      throw Interrupted("interrupted; the same command goes on from here");
    }
    const std::size_t missing = sweep.count_runs_without_record();
    std::string hint;
    if (slurm) hint = "; see " + folder + kSlurmFolder;
    if (missing == sweep.schedule.size()) throw Error("no run left a record" + hint);
    Report report = comparer.report({folder});
    if (const std::vector<std::string> former = sweep.former_points(); !former.empty()) {
      report.warnings.push_back(
          {"former-points", "the comparison includes what the plan no longer has: " +
                                list_in_words(former, kMaxFilesNamed)});
    }
    save_in_folder(sweep.folder, report);
    output.emit(report);
    if (missing > 0) {
      print_message("error", count_of(missing, "run") + " left no record" + hint);
      return Exit::kCheckFailed;
    }
    return sweep.has_passed_run() ? Exit::kDone : Exit::kCheckFailed;
  }
};

}  // namespace

Command sweep_command(const Host& host) {
  const auto state = std::make_shared<SweepCommand>(host);
  Command command{
      .name = "sweep",
      .summary = "Measure a matrix of settings, and compare them",
      .examples =
          "  laptime sweep plan.yaml --dry-run\n"
          "  laptime sweep plan.yaml -o results\n"
          "  laptime sweep plan.yaml -o results --slurm",
      .paths_help = "The plan, in YAML",
      .options = {{"-o,--output", "PATH",
                   "A new folder, or that of a sweep to go on with; given again, a report",
                   [state](auto& path) { state->outputs.push_back(path); }},
                  {"--dry-run", "", "Show what would run",
                   [state](auto&) { state->dry_run = true; }},
                  {"--retry", "", "Also run again what did not pass",
                   [state](auto&) { state->retry = true; }},
                  {"--slurm", "", "Run it as Slurm job arrays, and wait for them",
                   [state](auto&) { state->slurm = true; }},
                  {"--task", "ID", "Make one run, as a task of such an array does",
                   [state](auto& id) { state->task = id; }}},
      .run = [state](auto& paths) { return state->run(paths); }};
  state->comparer.declare_ranking(command.options);
  state->comparer.runs.output.declare_format(command.options);
  return command;
}

}  // namespace laptime::cli
