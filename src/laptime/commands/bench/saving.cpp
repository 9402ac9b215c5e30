#include "laptime/commands/bench/saving.h"

#include <filesystem>

#include "laptime/base/io/lock.h"
#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/commands/save/replace.h"
#include "laptime/commands/save/reports.h"
#include "laptime/measure/bench/result_files.h"
#include "laptime/report/render.h"

namespace laptime::cli {

void save_bench_folder(const std::string& folder, const bench::BenchRun& run, Report& report) {
  const FileLock lock = lock_folder(folder);  // there may be a run for each GPU
  const auto [series, stem] = bench::history_stems(folder, run);
  const std::string csv = render_csv(report, "");
  const bool appended = append_rows(series + ".csv", csv);
  if (!appended) {
    const std::string path = unused_path(stem + ".csv");
    write_file(path, csv);
    report.warnings.push_back(
        {"other-columns", series + ".csv: has other columns, so these rows are in " + path});
  }
  const std::string json = render_json(report);
  const std::string latest = side_file_path(folder + "/results.json", Existing::kBenchResult);
  if (!bench::has_dated_copy(latest, folder)) {
    add_new_warnings(report.warnings, prepare_to_overwrite(latest, Existing::kBenchResult));
  }
  write_file(stem + ".json", json);
  write_file(latest, json);
  if (contains(read_file_or_empty(folder + "/report.md"), "(report.svg)") &&
      existing_at(folder + "/report.svg") == Existing::kReport) {
    std::filesystem::remove(folder + "/report.svg");
  }
  save_in_folder(folder, report);
}

}  // namespace laptime::cli
