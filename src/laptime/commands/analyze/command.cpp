// laptime analyze PATH...
#include "laptime/analysis/job/make_job.h"
#include "laptime/base/error.h"
#include "laptime/base/io/output.h"
#include "laptime/commands/analyze/report.h"
#include "laptime/commands/options.h"
#include "laptime/commands/save/replace.h"
#include "laptime/ingest/record_contents.h"
#include "laptime/model/profile/profile_file.h"

namespace laptime::cli {
namespace {

struct Analyze {
  explicit Analyze(const Host& host) : input(host) {}

  InputOptions input;
  OutputOptions output;
  std::optional<std::string> save;

  [[nodiscard]] Report report(const std::vector<std::string>& paths) const {
    if (paths.empty()) throw Error("analyze needs a trace; see `laptime analyze --help`");
    output.check(paths);
    if (save) {
      refuse_same_file(*save, paths);
      refuse_to_overwrite(*save, Existing::kSavedProfile);
      for (const std::string& path : output.paths()) {
        if (path != "-") refuse_same_file(*save, {path});
      }
      if (*save == "-" && output.is_printed()) throw Error("--save - needs -o for the report");
    }
    const std::optional<Repeats> records =
        paths.size() == 1 ? find_one_configuration(list_path(paths[0])) : std::nullopt;
    if (records && !save) {
      const Job job = traced_job(*records, input.reading(), input.selection());
      return analyze_report(job, output.view());
    }
    Profile profile = input.load(paths);
    if (save) {
      refuse_to_overwrite(*save, profile);
      write_file(*save, serialise(profile));
    }
    return analyze_report(make_job(run_name(paths), std::move(profile), input.selection()),
                          output.view());
  }

  [[nodiscard]] Exit run(const std::vector<std::string>& paths) const {
    output.emit(report(paths));
    return Exit::kDone;
  }
};

}  // namespace

Command analyze_command(const Host& host) {
  const auto state = std::make_shared<Analyze>(host);
  Command command{
      .name = "analyze",
      .summary = "Show where one run's time went",
      .examples =
          "  laptime analyze trace.json.gz\n"
          "  laptime analyze ranks/\n"
          "  laptime analyze runs.tar.gz/ulysses8\n"
          "  laptime analyze trace.json.gz --stage denoise --top 20\n"
          "  laptime analyze trace.json.gz --save baseline.laptime",
      .paths_help = "Traces; a folder, pattern or archive of them; a saved profile; or - for stdin",
      .options = {{"--save", "FILE", "Also store the profile, as a baseline for diff",
                   [state](auto& path) { state->save = path; }}},
      .run = [state](auto& paths) { return state->run(paths); },
      .report = [state](auto& paths) { return state->report(paths); }};
  state->input.declare(command.options);
  state->output.declare(command.options);
  return command;
}

}  // namespace laptime::cli
