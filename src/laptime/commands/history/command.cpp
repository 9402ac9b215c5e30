// laptime history PATH...
#include "laptime/base/error.h"
#include "laptime/commands/compare/options.h"
#include "laptime/commands/history/report.h"

namespace laptime::cli {
namespace {

struct HistoryCommand {
  explicit HistoryCommand(const Host& host) : options(host) {}

  ComparisonOptions options;
  double threshold = kDefaultHistoryThreshold;

  [[nodiscard]] Report report(const std::vector<std::string>& paths) const {
    if (paths.empty()) throw Error("history needs some runs; see `laptime history --help`");
    options.runs.check(paths);
    const History history(read_store(paths, options.reading(), /*splits=*/true), options.options());
    return history_report(history, history.series(threshold), options.options(),
                          options.runs.output.view());
  }

  [[nodiscard]] Exit run(const std::vector<std::string>& paths) const {
    options.runs.output.emit(report(paths));
    return Exit::kDone;
  }
};

}  // namespace

Command history_command(const Host& host) {
  const auto state = std::make_shared<HistoryCommand>(host);
  Command command{
      .name = "history",
      .summary = "Show when a workload became slower over many runs, and why",
      .examples =
          "  laptime history runs/\n"
          "  laptime history nightly/*.laptime -o history.html\n"
          "  laptime diff runs/ new --fail-above 5%",
      .paths_help =
          "Run records, saved profiles, traces, logs or benchmarks' results; or folders of them",
      .run = [state](auto& paths) { return state->run(paths); },
      .report = [state](auto& paths) { return state->report(paths); }};
  state->options.declare_for_two(command.options);
  std::erase_if(command.options, [](const Option& option) { return option.names == "--allow"; });
  Option& threshold = *std::ranges::find(command.options, "--threshold", &Option::names);
  threshold.help = "Leave out smaller changes (default: 1%; half that in one line)";
  threshold.set = [state](auto& text) { state->threshold = parse_percent(text); };
  return command;
}

}  // namespace laptime::cli
