#include "laptime/commands/load/saving.h"

#include <fmt/format.h>

#include <filesystem>

#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/json.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/units.h"
#include "laptime/commands/load/data.h"
#include "laptime/commands/options.h"
#include "laptime/commands/save/replace.h"
#include "laptime/commands/save/reports.h"
#include "laptime/measure/machine/capture.h"
#include "laptime/measure/machine/code_search.h"
#include "laptime/measure/machine/gpu_probe.h"
#include "laptime/measure/run/runner.h"
#include "laptime/report/render.h"

namespace laptime::cli {
namespace {

namespace fs = std::filesystem;

/// A line for each point.
std::string result_lines(const LoadResult& result) {
  std::string text;
  for (const LoadPoint& point : result.points) {
    text += text_of(point_data(result, point, true)) + "\n";
  }
  return text;
}

/// Its repro.sh must write to a new folder.
std::vector<std::string> writing_to(std::vector<std::string> command, const std::string& folder) {
  for (auto word = command.begin(); word != command.end();) {
    const bool alone = (*word == "-o" || *word == "--output") && word + 1 != command.end();
    word = alone || word->starts_with("--output=") || word->starts_with("-o")
               ? command.erase(word, word + (alone ? 2 : 1))
               : word + 1;
  }
  command.insert(command.end(), {"-o", folder});
  return command;
}

}  // namespace

void LoadSaving::declare(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--save-result", "", "Write a result file as vLLM's benchmark does",
        [this](auto&) { saves_ = true; }},
       {"--result-dir", "DIR", "In this folder", [this](auto& path) { folder_ = path; }},
       {"--result-filename,--output-file", "FILE", "Under this name",
        [this](auto& path) { name_ = path; }},
       {"--append-result", "", "As more lines of it", [this](auto&) { appends_ = true; }}});
}

void LoadSaving::prepare(const std::string& record, std::vector<std::string> reports,
                         const LoadPlan& plan) {
  saves_ = saves_ || appends_ || !name_.empty();
  started_ = utc_now();
  if (!record.empty()) record_ = make_empty_folder(record);
  if (!plan.media.save_folder.empty()) make_folder(plan.media.save_folder);
  if (!saves_) return;
  const fs::path path = fs::absolute(fs::path(folder_) / (name_.empty() ? "result.json" : name_));
  make_folder(path.parent_path());
  std::erase(reports, "-");
  reports.insert(reports.end(), {plan.prompts.path, plan.media.input_image});
  refuse_same_file(path, reports);
  // Lines can be added to vLLM's or SGLang's results too.
  const bool joins_others = appends_ && existing_at(path) == Existing::kOtherResult;
  if (!name_.empty() && !joins_others) refuse_to_overwrite(path, Existing::kLoadResult);
  check_writable(path);
}

std::string LoadSaving::result_path(const LoadResult& result) const {
  const LoadPlan& plan = result.plan;
  const LoadRound& round = result.points[0].round;
  std::string usual = fmt::format(
      "{}-{}qps{}-{}-{}.json", plan.label.empty() ? plan.backend : plan.label, round.level.rate,
      round.level.concurrency ? fmt::format("-concurrency{}", *round.level.concurrency) : "",
      fs::path(plan.model).filename().string(), round.date);
  usual = plan.secrets.remove_from(usual);
  std::ranges::replace(usual, '/', '-');
  return fs::path(folder_) / (name_.empty() ? usual : name_);
}

void LoadSaving::write_load_record(const LoadResult& result, const Report& report,
                                   const std::vector<std::string>& command) const {
  const RunSpec spec{.command = writing_to(command, record_), .directory = absolute_path(".")};
  const LoadFigures& best = result.best().figures;
  RunRecord record{.path = record_,
                   .folder = record_,
                   .command = result.plan.secrets.redact(spec.command),
                   .directory = spec.directory,
                   .code = unique_fingerprint(),  // the server's cannot be seen
                   .started = started_,
                   .status = best.completed > 0 ? RunStatus::kPass : RunStatus::kFail,
                   .wall = result.points.back().round.end - result.points[0].round.start};
  if (best.completed == 0) {
    record.reason = best.faults.empty() ? "interrupted" : best.faults[0].reason;
  }
  write_file(record_ + "/load.json", result_lines(result));
  write_file(record_ + kOutputLog, render_text(report, false));
  save_in_folder(record_, report);
  write_repro(spec, {}, record_, result.plan.secrets);
  // This machine is the server's only if the server is on it.
  Warnings unknown;
  if (result.plan.server.direct) {
    record.environment = capture_environment(GpuProbe(unknown), {}, ".");
  }
  record.environment.variables.reset();
  write_record(record);
}

void LoadSaving::save(const LoadResult& result, const Report& report,
                      const std::vector<std::string>& command) const {
  std::string failure;
  const auto attempt = [&](auto&& write) {
    try {
      write();
    } catch (const Error& error) {
      failure = error.what();
    }
  };
  if (!record_.empty()) attempt([&] { write_load_record(result, report, command); });
  const std::string path = saves_ ? absolute_path(result_path(result)) : "";
  if (saves_) {
    attempt([&] {
      if (!appends_) print_warnings(prepare_to_overwrite(path, Existing::kLoadResult));
      std::string before = appends_ && fs::exists(path) ? read_whole_file(path) : "";
      if (!before.empty() && !before.ends_with('\n')) before += '\n';
      write_file(path, before + result_lines(result));
    });
  }
  const std::string run = value_in(own_variables(), "LAPTIME_RUN_DIR").value_or("");
  if (!run.empty() && !path.starts_with(run + "/") && !record_.starts_with(run + "/")) {
    // A command may make several loads inside one run.
    attempt([&] { write_file(unused_path(run + "/load.json"), result_lines(result)); });
  }
  if (!failure.empty()) throw Error(failure);
}

}  // namespace laptime::cli
