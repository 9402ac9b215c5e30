// `laptime analyze PATH...` reports where one run's time went, and can save its profile.
#include "laptime/analysis/job/make_job.h"
#include "laptime/base/error.h"
#include "laptime/base/io/output.h"
#include "laptime/commands/analyze/report.h"
#include "laptime/commands/options.h"
#include "laptime/commands/save/replace.h"
#include "laptime/model/profile/profile_file.h"
#include "laptime/model/trace/properties.h"

namespace laptime::cli {
namespace {

struct AnalyzeCommand {
  explicit AnalyzeCommand(const Host& host) : input(host) {}

  InputOptions input;
  OutputOptions output;
  std::optional<std::string> save;

  /// Throws if --save names a file that must not be written, before any time is spent reading.
  void check_save(const std::string& path, const std::vector<std::string>& inputs) const {
    refuse_same_file(path, inputs);
    refuse_to_overwrite(path, Existing::kSavedProfile);
    for (const std::string& report : output.paths()) {
      if (report != "-") refuse_same_file(path, {report});
    }
    if (path == "-" && output.is_printed()) throw Error("--save - needs -o for the report");
  }

  [[nodiscard]] Job read_job(const std::vector<std::string>& paths) const {
    if (!save) return input.job_of(paths);
    // A saved profile is of one run, so --save does not take the mean of a record's repeats.
    const std::optional<Repeats> records = records_in(paths);
    Profile profile = input.profile_of(paths);
    if (records && !records->typical().environment.commit.empty()) {
      profile.ranks[0].properties[kCommitProperty] = records->typical().environment.commit;
    }
    refuse_to_overwrite(*save, profile);
    write_file(*save, serialise(profile));
    return make_job(run_name(paths), std::move(profile), input.selection());
  }

  [[nodiscard]] Report report(const std::vector<std::string>& paths) const {
    if (paths.empty()) throw Error("analyze needs a trace; see `laptime analyze --help`");
    output.check(paths);
    if (save) check_save(*save, paths);
    return analyze_report(read_job(paths), output.view());
  }

  [[nodiscard]] Exit run(const std::vector<std::string>& paths) const {
    output.emit(report(paths));
    return Exit::kDone;
  }
};

}  // namespace

Command analyze_command(const Host& host) {
  const auto state = std::make_shared<AnalyzeCommand>(host);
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
