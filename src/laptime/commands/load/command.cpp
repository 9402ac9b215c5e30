// laptime load --base-url URL

#include "laptime/commands/load/options.h"
#include "laptime/commands/load/report.h"
#include "laptime/commands/load/saving.h"
#include "laptime/commands/measuring.h"
#include "laptime/commands/options.h"
#include "laptime/measure/run/interrupts.h"

namespace laptime::cli {
namespace {

struct LoadCommand {
  LoadArguments options;
  LoadSaving saving;
  OutputOptions output;
  std::vector<std::string> outputs;
  std::vector<std::string> words;

  Exit run() {
    const std::string record = output.take_folder(outputs, false);
    Warnings warnings;
    LoadPlan plan = make_load_plan(options, words, warnings);
    output.check({plan.prompts.path, plan.media.input_image}, Existing::kLoadResult);
    output.check_writable();
    saving.prepare(record, output.paths(), plan);
    const InterruptGuard guard;
    LoadResult result = run_load(std::move(plan), print_progress);
    add_new_warnings(result.warnings, warnings);
    const Report report = load_report(result, output.view());
    try {
      saving.save(result, report, words);
    } catch (const Error&) {
      output.emit(report);
      throw;
    }
    output.emit(report);
    if (!result.error.empty()) throw Error(result.error);
    if (result.interrupted) return Exit::kInterrupted;
    return result.passed() ? Exit::kDone : Exit::kCheckFailed;
  }
};

}  // namespace

Command load_command(const Host& host) {
  const auto state = std::make_shared<LoadCommand>();
  state->words = host.words;
  Command command{
      .name = "load",
      .summary = "Measure a text, image or video server under load",
      .examples =
          "  laptime load --base-url http://127.0.0.1:8000 --max-concurrency 32 -o h100\n"
          "  laptime load --base-url http://127.0.0.1:8000 --max-concurrency 1,4,16,64 -o "
          "curve.md\n"
          "  laptime load --base-url http://127.0.0.1:8000 --search rate --goodput ttft:500 "
          "tpot:50\n"
          "  laptime load --base-url http://127.0.0.1:8000 --turns 5 --think-time 2s "
          "--max-concurrency 32\n"
          "  laptime load --base-url http://127.0.0.1:8000 --replay mooncake.jsonl --replay-speed "
          "2\n"
          "  laptime load --base-url http://127.0.0.1:8091 --dataset C -o wan22",
      .options = {{"-o,--output", "PATH",
                   "A new folder for a run record; or a report, by its ending",
                   [state](auto& path) { state->outputs.push_back(path); }}},
      .run = [state](auto&) { return state->run(); },
      .refused = refused_load_options()};
  declare_load_options(state->options, command.options);
  state->saving.declare(command.options);
  state->output.declare_format(command.options);
  return command;
}

}  // namespace laptime::cli
