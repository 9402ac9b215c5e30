#include "laptime/commands/load/saving.h"

#include <filesystem>

#include "laptime/base/io/output.h"
#include "laptime/base/units.h"
#include "laptime/commands/options.h"
#include "laptime/commands/save/replace.h"
#include "laptime/commands/save/reports.h"
#include "laptime/measure/run/runner.h"

namespace laptime::cli {

void LoadSaving::declare(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--save-result", "", "Write a result file as vLLM's benchmark does",
        [this](auto&) { file_.saves = true; }},
       {"--result-dir", "DIR", "In this folder", [this](auto& path) { file_.folder = path; }},
       {"--result-filename,--output-file", "FILE", "Under this name",
        [this](auto& path) { file_.name = path; }},
       {"--append-result", "", "As more lines of it", [this](auto&) { file_.appends = true; }}});
}

void LoadSaving::prepare(const std::string& record, std::vector<std::string> reports,
                         const LoadPlan& plan) {
  started_ = utc_now();
  if (!record.empty()) record_ = make_empty_folder(record);
  if (!plan.media.save_folder.empty()) make_folder(plan.media.save_folder);
  if (!file_.is_wanted()) return;
  // The default name is known only after the load, so another in its folder is checked.
  const std::string name = file_.name.empty() ? "result.json" : file_.name;
  const std::filesystem::path path =
      std::filesystem::absolute(std::filesystem::path(file_.folder) / name);
  make_folder(path.parent_path());
  std::erase(reports, "-");
  reports.insert(reports.end(), {plan.prompts.path, plan.media.input_image});
  refuse_same_file(path, reports);
  // Lines can be added to vLLM's or SGLang's results too.
  const bool joins_others = file_.appends && existing_at(path) == Existing::kOtherResult;
  if (!file_.name.empty() && !joins_others) refuse_to_overwrite(path, Existing::kLoadResult);
  check_writable(path);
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
  if (!record_.empty()) {
    attempt([&] {
      write_load_record(record_, result, report, command, started_);
      save_in_folder(record_, report);
    });
  }
  std::string path;
  if (file_.is_wanted()) {
    path = absolute_path(result_file_path(file_, result));
    attempt([&] {
      if (!file_.appends) print_warnings(prepare_to_overwrite(path, Existing::kLoadResult));
      write_result_file(path, result, file_.appends);
    });
  }
  attempt([&] { save_in_enclosing_run(result, {path, record_}); });
  if (!failure.empty()) throw Error(failure);
}

}  // namespace laptime::cli
