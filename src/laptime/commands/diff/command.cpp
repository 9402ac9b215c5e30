// laptime diff A B
#include "laptime/base/error.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/options.h"
#include "laptime/commands/diff/history.h"
#include "laptime/commands/diff/report.h"
#include "laptime/commands/terminal.h"
#include "laptime/ingest/store_entries.h"

namespace laptime::cli {
namespace {

void require_two(const std::vector<std::string>& paths) {
  if (paths.size() == 2) return;
  std::string message =
      "diff compares two runs, A and B, but was given " + count_of(paths.size(), "path");
  if (paths.size() > 2) {
    message += "; for a run of several files, name its folder or put its pattern in quotes";
  }
  throw Error(message);
}

struct DiffCommand {
  explicit DiffCommand(const Host& host) : options(host) {}

  ComparisonOptions options;
  std::optional<double> fail_above;
  std::optional<Gate> gate;  // of the last report

  /// Returns nothing unless the runs in `path` are a history of B's workload.
  std::optional<Report> against_history(const std::string& path, const Run& b) {
    // --set names A and B, and no run of the history.
    const History history(read_store({path}, options.reading(), /*splits=*/false),
                          {.metric = options.options().metric});
    const std::optional<HistoryPair> found =
        compare_with_history(history, path, b, options.options(), fail_above);
    if (!found) return std::nullopt;
    Report result = report_on(found->pair);
    add_baseline(found->baseline, result);
    add_new_warnings(result.warnings, history.warnings());
    return result;
  }

  Report report_on(const RunPair& pair) {
    gate = pair.gate;
    return diff_report(pair, options.runs.output.view());
  }

  /// Whether the files of a folder are one run, or a history, may show only as they are read.
  Report against_path(const std::string& path, Run b, Warnings& warnings) {
    const bool is_store = holds_stored_runs(path);
    std::optional<Report> result;
    if (is_store) result = against_history(path, b);
    if (result) return std::move(*result);
    std::optional<Run> a;
    try {
      a = read_run(path, options.reading(), warnings);
    } catch (const SeveralRuns&) {
      if (!is_store && !list_inputs(path).files[0].is_stream()) result = against_history(path, b);
      if (!result) throw;
    }
    // Beside a B of several ranks, A's files are ranks too.
    const bool is_b_one_rank = !b.job || b.job->profile.ranks.size() == 1;
    if (a && is_b_one_rank && may_be_history(*a)) result = against_history(path, b);
    if (result) return std::move(*result);
    return report_on(
        compare_pair(std::move(a.value()), std::move(b), options.options(), fail_above));
  }

  Report report(const std::vector<std::string>& paths) {
    require_two(paths);
    options.runs.check(paths);
    Warnings warnings;
    static_cast<void>(list_inputs(paths[0]));  // so that a mistyped A is refused before B is read
    Run b = read_run(paths[1], options.reading(), warnings);
    Report result = against_path(paths[0], std::move(b), warnings);
    add_new_warnings(result.warnings, warnings);
    return result;
  }

  Exit run(const std::vector<std::string>& paths) {
    options.runs.output.emit(report(paths));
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
          "  laptime diff baseline.laptime trace.json.gz --fail-above 5%\n"
          "  laptime diff history/ new/ --fail-above 5%",
      .paths_help =
          "Two of them, A and B: each a trace, a log, a run record or a benchmark's result; A may "
          "be a history",
      .options = {{"--fail-above", "PERCENT", "Exit with 1 if B may be slower by more than this",
                   [state](auto& text) { state->fail_above = parse_percent(text); }}},
      .run = [state](auto& paths) { return state->run(paths); },
      .report = [state](auto& paths) { return state->report(paths); }};
  state->options.declare_for_two(command.options);
  return command;
}

}  // namespace laptime::cli
