// `laptime env [FILE]` describes this machine, or the one that a file or a run record describes.
#include <filesystem>

#include "laptime/base/error.h"
#include "laptime/base/io/text_file.h"
#include "laptime/commands/env/report.h"
#include "laptime/commands/options.h"
#include "laptime/ingest/records.h"
#include "laptime/measure/machine/capture.h"
#include "laptime/measure/machine/gpu_probe.h"
#include "laptime/readers/machine/description.h"

namespace laptime::cli {
namespace {

Report report_environment(const OutputOptions& output, const std::vector<std::string>& paths) {
  if (paths.size() > 1) {
    throw Error("env reads one file, but was given " + count_of(paths.size(), "path"));
  }
  output.check(paths);
  Warnings warnings;
  Environment environment;
  if (paths.empty()) {
    environment = capture_environment(GpuProbe(warnings), current_variables(), ".");
  } else if (std::filesystem::is_directory(paths[0])) {
    const std::optional<Repeats> records = find_one_configuration(list_path(paths[0]));
    if (!records) throw Error(paths[0] + ": is a folder, and no run record");
    environment = records->typical().environment;
  } else {
    refuse_terminal(paths);
    environment = with_error_prefix(display_name(paths[0]), [&] {
      return read_environment(read_text_file(paths[0]), warnings);
    });
  }
  return environment_report(environment, std::move(warnings));
}

}  // namespace

Command env_command(const Host& /*host*/) {
  const auto output = std::make_shared<OutputOptions>();
  Command command{.name = "env",
                  .summary = "Describe this machine, as far as it bears on speed",
                  .examples =
                      "  laptime env\n"
                      "  laptime env -o machine.json\n"
                      "  python -m torch.utils.collect_env | laptime env -",
                  .paths_help =
                      "Another machine's description: a run record, or the output of collect_env, "
                      "nvidia-smi or amd-smi",
                  .run = [output](auto& paths) {
                    output->emit(report_environment(*output, paths));
                    return Exit::kDone;
                  }};
  output->declare_format(command.options);
  output->declare_file(command.options);
  return command;
}

}  // namespace laptime::cli
