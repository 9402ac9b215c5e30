// The options of `laptime run -o DIR -- COMMAND`.
#include "laptime/base/shell.h"
#include "laptime/commands/measuring.h"
#include "laptime/commands/options.h"
#include "laptime/commands/run/report.h"
#include "laptime/measure/run/interrupts.h"
#include "laptime/readers/machine/env_file.h"

namespace laptime::cli {
namespace {

struct RunCommand {
  OutputOptions output;
  RunSpec spec;
  std::vector<std::string> outputs;
  int repeats = 1;
  Warnings warnings;

  void add_env_file(const std::string& path) {
    for (const auto& [name, value] :
         read_env_file(path, changed(current_variables(), spec.changes), warnings)) {
      spec.changes[name] = value;
    }
  }

  void add_variable(const std::string& text) {
    const auto [name, value] = parse_assignment(text);
    if (!is_variable_name(name)) throw Error("'" + name + "' is not the name of a variable");
    spec.changes[name] = value;
  }

  void add_field(const std::string& text) {
    const auto [name, value] = parse_assignment(text);
    spec.fields[name] = value;
  }

  Exit run(const std::vector<std::string>& others) {
    spec.command = command_from_arguments(spec.command, others);
    const std::string folder = output.take_folder(outputs, true);
    if (folder.empty() || spec.command.empty()) {
      throw Error("run needs a folder and a command: laptime run -o DIR -- COMMAND");
    }
    output.check({});
    print_warnings(warnings);
    make_empty_folder(folder);
    output.check_writable();
    Runner runner(print_progress, /*echo=*/true);
    const std::vector<RunRecord> records = runner.run_repeats(spec, folder, repeats);
    if (!records.empty()) output.emit(run_report(records));
    if (is_interrupted()) throw Interrupted();
    const bool all_passed = std::ranges::all_of(records, &RunRecord::passed);
    return all_passed ? Exit::kDone : Exit::kCheckFailed;
  }
};

}  // namespace

Command run_command(const Host& /*host*/) {
  const auto state = std::make_shared<RunCommand>();
  Command command{.name = "run",
                  .summary = "Measure a command, and keep a record of it",
                  .examples =
                      "  laptime run -o before -- python train.py\n"
                      "  laptime run -o after --repeats 3 --env NCCL_ALGO=Tree -- python train.py\n"
                      "  laptime diff before after",
                  .paths_help = "The command, after --",
                  .options = {{"-o,--output", "PATH",
                               "A new folder for the record; given again, a report, by its ending",
                               [state](auto& path) { state->outputs.push_back(path); }},
                              {"--repeats", "N", "Run it N times, into DIR/1 and so on",
                               [state](auto& n) { state->repeats = parse_count(n, 1); }},
                              {"--warmups", "N", "Run it N times first, unmeasured",
                               [state](auto& n) { state->spec.warmups = parse_count(n, 0); }},
                              {"--env", "NAME=VALUE", "Set a variable for it",
                               [state](auto& text) { state->add_variable(text); }},
                              {"--env-file", "FILE", "Set this file's variables for it",
                               [state](auto& path) { state->add_env_file(path); }},
                              {"--set", "FIELD=VALUE", "Say what it measures, as in model=llama-8b",
                               [state](auto& text) { state->add_field(text); }}},
                  .run = [state](auto& others) { return state->run(others); },
                  .set_words = [state](auto& words) { state->spec.command = words; }};
  declare_run_options(command.options, state->spec);
  state->output.declare_format(command.options);
  return command;
}

}  // namespace laptime::cli
