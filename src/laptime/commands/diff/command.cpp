// laptime diff A B
#include "laptime/base/error.h"
#include "laptime/base/units.h"
#include "laptime/commands/compare/options.h"
#include "laptime/commands/diff/report.h"
#include "laptime/commands/terminal.h"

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

  Report report(const std::vector<std::string>& paths) {
    require_two(paths);
    options.runs.check(paths);
    const RunOptions reading = options.reading();
    Warnings warnings;
    Run a = read_run(paths[0], reading, warnings);
    Run b = read_run(paths[1], reading, warnings);
    const RunPair pair = compare_pair(std::move(a), std::move(b), options.options(), fail_above);
    gate = pair.gate;
    Report result = diff_report(pair, options.runs.output.view());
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
          "  laptime diff baseline.laptime trace.json.gz --fail-above 5%",
      .paths_help =
          "Two of them, A and B: each a trace, a log, a run record or a benchmark's result",
      .options = {{"--fail-above", "PERCENT", "Exit with 1 if B may be slower by more than this",
                   [state](auto& text) { state->fail_above = parse_percent(text); }}},
      .run = [state](auto& paths) { return state->run(paths); },
      .report = [state](auto& paths) { return state->report(paths); }};
  state->options.declare_for_two(command.options);
  return command;
}

}  // namespace laptime::cli
