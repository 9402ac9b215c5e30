#include "laptime/commands/bench/saving.h"

#include <filesystem>

#include "laptime/base/io/lock.h"
#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/commands/save/replace.h"
#include "laptime/commands/save/reports.h"
#include "laptime/commands/terminal.h"
#include "laptime/model/bench/stored.h"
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

/// A results.json that -o wrote has none.
bool has_dated_copy(const std::string& path, const std::string& folder) {
  const std::string content = read_if_there(path);
  return std::ranges::any_of(std::filesystem::directory_iterator(folder), [&](const auto& entry) {
    std::error_code gone;
    return entry.path().filename().string().starts_with("perf_report_") &&
           entry.file_size(gone) == content.size() && read_if_there(entry.path()) == content;
  });
}

}  // namespace

void save_bench_folder(const std::string& folder, const bench::BenchRun& run, Report& report) {
  const FileLock lock = lock_folder(folder);  // there may be a run for each GPU
  const std::string series =
      folder + "/perf_report_" +
      file_word(run.target.backend == "cpu" || run.target.name.empty() ? "CPU" : run.target.name);
  const std::string stem = unused_stem(series + "_" + file_time(run.started));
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
  if (!has_dated_copy(latest, folder)) {
    add_new(report.warnings, prepare_to_overwrite(latest, Existing::kBenchResult));
  }
  write_file(stem + ".json", json);
  write_file(latest, json);
  if (contains(read_if_there(folder + "/report.md"), "(report.svg)") &&
      existing_at(folder + "/report.svg") == Existing::kReport) {
    std::filesystem::remove(folder + "/report.svg");
  }
  save_in_folder(folder, report);
}

UnfinishedRun::UnfinishedRun(const std::string& folder, const std::vector<std::string>& reports) {
  const auto file = std::ranges::find_if_not(reports, is_stream);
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
