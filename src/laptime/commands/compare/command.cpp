// laptime compare PATH...
#include "laptime/base/error.h"
#include "laptime/commands/compare/options.h"

namespace laptime::cli {
namespace {

Report report_comparison(const ComparisonOptions& options, const std::vector<std::string>& paths) {
  if (paths.empty()) throw Error("compare needs runs; see `laptime compare --help`");
  return options.report(paths);
}

}  // namespace

Command compare_command(const Host& host) {
  const auto state = std::make_shared<ComparisonOptions>(host);
  Command command{
      .name = "compare",
      .summary = "Show which of several runs is best, and whether that is a fair claim",
      .examples =
          "  laptime compare ulysses4/ ulysses8/ ulysses4_ring2/\n"
          "  laptime compare logs/*.log\n"
          "  laptime compare results.csv -o report.md\n"
          "  laptime compare h100.json mi300x.json --set '*.devices=8' --price h100=2.50 --price "
          "mi300x=2",
      .paths_help =
          "Traces, logs, run records, sweeps, benchmarks' results or tables; or folders of them",
      .run =
          [state](auto& paths) {
            state->runs.output.emit(report_comparison(*state, paths));
            return Exit::kDone;
          },
      .report = [state](auto& paths) { return report_comparison(*state, paths); }};
  state->declare(command.options);
  return command;
}

}  // namespace laptime::cli
