// laptime steps PATH
#include "laptime/base/error.h"
#include "laptime/base/units.h"
#include "laptime/commands/run_options.h"
#include "laptime/commands/steps/report.h"

namespace laptime::cli {
namespace {

Report report_steps(const RunReadingOptions& runs, const std::vector<std::string>& paths) {
  if (paths.size() != 1) {
    throw Error("steps reads one run, but was given " + count_of(paths.size(), "path") +
                (paths.empty() ? "; see `laptime steps --help`"
                               : "; name its folder, or use `laptime compare` for several runs"));
  }
  runs.check(paths);
  return steps_report(read_steps(paths[0], runs.values()), runs.output.view());
}

}  // namespace

Command steps_command(const Host& host) {
  const auto state = std::make_shared<RunReadingOptions>(host);
  Command command{
      .name = "steps",
      .summary = "Show what a log's steps say, once warm-up is left out",
      .examples =
          "  laptime steps train.log\n"
          "  laptime steps output/tensorboard/ --device 'TPU v5p'\n"
          "  kubectl logs job/train | laptime steps -\n"
          "  laptime steps my.log --pattern 'step (?P<step>\\d+) took (?P<ms>[\\d.]+) ms'",
      .paths_help =
          "A log, an event file or a trace; a folder, pattern or archive of one run's; or - for "
          "stdin",
      .run =
          [state](auto& paths) {
            state->output.emit(report_steps(*state, paths));
            return Exit::kDone;
          },
      .report = [state](auto& paths) { return report_steps(*state, paths); }};
  state->declare(command.options);
  return command;
}

}  // namespace laptime::cli
