#include "laptime/measure/load/result_files.h"

#include <fmt/format.h>

#include <filesystem>

#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/json.h"
#include "laptime/measure/load/server_profile.h"
#include "laptime/measure/load/stored.h"
#include "laptime/measure/machine/capture.h"
#include "laptime/measure/machine/code_search.h"
#include "laptime/measure/machine/gpu_probe.h"
#include "laptime/measure/run/runner.h"
#include "laptime/report/render.h"

namespace laptime {
namespace {

constexpr const char* kServerTraces = "/traces";

/// Returns a line of JSON for each point.
std::string result_lines(const LoadResult& result) {
  std::string text;
  for (const LoadPoint& point : result.points) {
    text += text_of(point_data(result, point, true)) + "\n";
  }
  return text;
}

/// Returns `command` with `folder` as its only output, since a record's repro.sh must write to a
/// new folder.
std::vector<std::string> writing_to(const std::vector<std::string>& command,
                                    const std::string& folder) {
  std::vector<std::string> words;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const std::string& word = command[i];
    if ((word == "-o" || word == "--output") && i + 1 < command.size()) {
      ++i;  // The next word is its value.
    } else if (!word.starts_with("--output=") && !word.starts_with("-o")) {
      words.push_back(word);
    }
  }
  words.insert(words.end(), {"-o", folder});
  return words;
}

std::string default_result_name(const LoadResult& result) {
  const LoadPlan& plan = result.plan;
  const LoadRound& round = result.points[0].round;
  std::string name = plan.label;
  if (name.empty()) name = plan.backend;
  name += fmt::format("-{}qps", round.level.rate);
  if (round.level.concurrency) name += fmt::format("-concurrency{}", *round.level.concurrency);
  name +=
      fmt::format("-{}-{}.json", std::filesystem::path(plan.model).filename().string(), round.date);
  name = plan.secrets.remove_from(name);
  std::ranges::replace(name, '/', '-');
  return name;
}

}  // namespace

std::string result_file_path(const ResultFileOptions& options, const LoadResult& result) {
  const std::filesystem::path folder = options.folder;
  if (options.name.empty()) return folder / default_result_name(result);
  return folder / options.name;
}

void write_result_file(const std::string& path, const LoadResult& result, bool appends) {
  std::string before;
  if (appends && std::filesystem::exists(path)) before = read_whole_file(path);
  if (!before.empty() && !before.ends_with('\n')) before += '\n';
  write_file(path, before + result_lines(result));
}

void write_load_record(const std::string& folder, const LoadResult& result, const Report& report,
                       const std::vector<std::string>& command, const std::string& started) {
  const RunSpec spec{.command = writing_to(command, folder), .directory = absolute_path(".")};
  const LoadFigures& best = result.best().figures;
  RunRecord record{.path = folder,
                   .folder = folder,
                   .command = result.plan.secrets.redact(spec.command),
                   .directory = spec.directory,
                   .code = unique_fingerprint(),  // The server's code cannot be seen.
                   .started = started,
                   .status = best.completed > 0 ? RunStatus::kPass : RunStatus::kFail,
                   .wall = result.points.back().round.end - result.points[0].round.start};
  if (best.completed == 0) {
    record.reason = "interrupted";
    if (!best.faults.empty()) record.reason = best.faults[0].reason;
  }
  write_file(folder + "/load.json", result_lines(result));
  write_file(folder + kOutputLog, render_text(report, false));
  write_repro(spec, {}, record, result.plan.secrets);
  // This machine is described only if the server is on it.
  if (result.plan.server.direct) {
    Warnings ignored;
    record.environment = capture_environment(GpuProbe(ignored), {}, ".");
  }
  record.environment.variables.reset();
  write_record(record);
  keep_traces(result.traces, result.plan.profile_folder, folder + kServerTraces);
}

void save_in_enclosing_run(const LoadResult& result, const std::vector<std::string>& written) {
  const std::string run = value_in(current_variables(), "LAPTIME_RUN_DIR").value_or("");
  if (run.empty()) return;
  for (const std::string& path : written) {
    if (path.starts_with(run + "/")) return;
  }
  // A command may make several loads inside one run.
  write_file(unused_path(run + "/load.json"), result_lines(result));
}

}  // namespace laptime
