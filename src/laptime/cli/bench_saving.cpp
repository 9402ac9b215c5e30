#include "laptime/cli/bench_saving.h"

#include <filesystem>
#include "laptime/base/text.h"
#include "laptime/bench/stored.h"
#include "laptime/cli/terminal.h"
#include "laptime/io/lock.h"
#include "laptime/io/output.h"
#include "laptime/io/text_file.h"
#include "laptime/report/render.h"

namespace laptime::cli {
namespace {

std::string file_word(std::string_view text) {
  std::string word;
  for (const char c : text) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-') {
      word += c;
    } else if (!word.ends_with('_')) {
      word += '_';
    }
  }
  return word.substr(0, 100);
}

/// "2026-01-31T23:59:59Z" is "20260131_235959".
std::string file_time(std::string time) {
  std::erase_if(time, [](char c) { return c == '-' || c == ':' || c == 'Z'; });
  std::ranges::replace(time, 'T', '_');
  return time;
}

std::string unused_stem(const std::string& wanted) {
  std::string stem = wanted;
  for (int n = 2; std::filesystem::exists(stem + ".json"); ++n) {
    stem = wanted + "_" + std::to_string(n);
  }
  return stem;
}

}  // namespace

void save_bench_folder(const std::string& folder, const bench::BenchRun& run, Report& report) {
  const FileLock lock = lock_folder(folder);  // there may be a run for each GPU
  const std::string series =
      folder + "/perf_report_" +
      file_word(run.target.backend == "cpu" || run.target.name.empty() ? "CPU" : run.target.name);
  const std::string stem = unused_stem(series + "_" + file_time(run.started));
  const std::string csv = render_csv(report, "");
  const std::string header = csv.substr(0, csv.find('\n') + 1);
  std::string before =
      std::filesystem::exists(series + ".csv") ? read_whole_file(series + ".csv") : "";
  if (before.empty()) before = header;
  std::erase(before, '\r');
  const bool fits = before.starts_with(header) || before.starts_with("\xEF\xBB\xBF" + header);
  if (!fits) {
    report.warnings.push_back(
        {"other-columns",
         series + ".csv: has other columns, so these rows are in " + stem + ".csv"});
  }
  const std::string json = render_json(report);
  write_file(stem + ".json", json);
  write_file(folder + "/results.json", json);
  if (contains(read_if_there(folder + "/report.md"), "(report.svg)")) {
    std::filesystem::remove(folder + "/report.svg");
  }
  save_in_folder(folder, report);
  if (!fits) return write_file(stem + ".csv", csv);
  write_file(series + ".csv",
             before + (before.ends_with('\n') ? "" : "\n") + csv.substr(header.size()));
}

UnfinishedRun::UnfinishedRun(const std::string& folder, const std::vector<std::string>& reports) {
  const auto file = std::ranges::find_if(reports, [](const std::string& path) {
    return path != "-" && !path.starts_with("/dev/") && !std::filesystem::is_other(path);
  });
  if (!folder.empty()) {
    stem_ = folder + "/results";
  } else if (file != reports.end()) {
    stem_ = std::filesystem::path(*file).replace_extension();
  }
}

void UnfinishedRun::keep(bench::BenchRun so_far) {
  if (stem_.empty()) return;
  so_far.interrupted = true;
  written_ = stem_ + ".unfinished" + so_far.id.substr(so_far.id.rfind('-')) + ".json";
  try {
    write_file(written_, render_json({bench::run_data(so_far)}));
  } catch (const Error& error) {
    print_message("warning", error.what());
  }
}

void UnfinishedRun::discard() const {
  std::error_code ignored;
  if (!written_.empty()) std::filesystem::remove(written_, ignored);
}

}  // namespace laptime::cli
