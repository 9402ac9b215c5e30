// `laptime export PATH... -o FILE` checks its options and hands over to export_job.h.
#include <unistd.h>

#include <filesystem>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/commands/export/export_job.h"
#include "laptime/commands/options.h"
#include "laptime/commands/save/replace.h"

namespace laptime::cli {
namespace {

ExportFormat parse_export_format(const std::string& word) {
  const std::string name = lower_case(word);
  if (name == "json" || name == "chrome") return ExportFormat::kPerfetto;
  if (const auto format = from_name<ExportFormat>(name)) return *format;
  throw Error("'" + word + "' is not one of perfetto, sqlite");
}

ExportFormat implied_format(const std::string& path) {
  const std::string ending = lower_case(std::filesystem::path(path).extension().string());
  if (ending.empty() || ending == ".json" || ending == ".gz") return ExportFormat::kPerfetto;
  if (ending == ".sqlite" || ending == ".sqlite3" || ending == ".db") return ExportFormat::kSqlite;
  throw Error(path + ": its ending implies no format; use .json, .json.gz or .sqlite, or --format");
}

struct ExportCommand {
  explicit ExportCommand(const Host& host) : input(host) {}

  InputOptions input;
  ExportOptions options;
  std::optional<ExportFormat> format;

  Exit run(const std::vector<std::string>& paths) {
    if (paths.empty()) throw Error("export needs a trace; see `laptime export --help`");
    for (const std::string& path : paths) {
      std::error_code absent;
      if (path == "-" || std::filesystem::is_other(path, absent)) {
        throw Error(display_name(path) + ": export reads its input twice, so it needs a file");
      }
    }
    if (options.path == "-" && ::isatty(STDOUT_FILENO) != 0) {
      throw Error("name the file to write, as in -o merged.json.gz or -o trace.sqlite");
    }
    options.format = format ? *format : implied_format(options.path);
    refuse_same_file(options.path, paths);
    refuse_to_overwrite(options.path, Existing::kExport);
    Profile profile = input.profile_of(paths);
    for (const RankProfile& rank : profile.ranks) refuse_same_file(options.path, {rank.source});
    print_warnings(
        export_job(paths, run_name(paths), std::move(profile), input.reading(), options));
    return Exit::kDone;
  }
};

}  // namespace

Command export_command(const Host& host) {
  const auto state = std::make_shared<ExportCommand>(host);
  Command command{
      .name = "export",
      .summary = "Write all ranks as one trace for Perfetto, or as tables for SQL",
      .examples =
          "  laptime export ranks/ -o merged.json.gz\n"
          "  laptime export ranks/ --ranks 0,2-3 --steps 1 -o one-step.json\n"
          "  laptime export ranks/ -o trace.sqlite",
      .paths_help = "The traces of one run, or a folder, pattern or archive of them",
      .options = {{"-o,--output", "FILE", "Write here, not to standard output",
                   [state](auto& path) { state->options.path = path; }},
                  {"--format",
                   "FORMAT",
                   "perfetto or sqlite; by default, what -o's ending implies",
                   [state](auto& word) { state->format = parse_export_format(word); },
                   false,
                   {"perfetto", "sqlite"}},
                  {"--ranks,--rank", "LIST", "Only these ranks, as in 0,2-3",
                   [state](auto& list) { state->options.ranks = parse_number_set(list); }},
                  {"--steps", "LIST", "Only these steps, counted from 0",
                   [state](auto& list) { state->options.steps = parse_number_set(list); }}},
      .run = [state](auto& paths) { return state->run(paths); }};
  state->input.declare_reading(command.options);
  return command;
}

}  // namespace laptime::cli
