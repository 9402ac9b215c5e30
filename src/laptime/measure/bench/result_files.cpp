#include "laptime/measure/bench/result_files.h"

#include <cctype>
#include <filesystem>

#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/model/bench/stored.h"
#include "laptime/report/render.h"

namespace laptime::bench {
namespace {

constexpr const char* kHistoryPrefix = "perf_report_";
// A device's name leaves room for the rest, within the 255 bytes of a file's name.
constexpr std::size_t kMaxDeviceNameBytes = 100;

std::string file_word(std::string_view text) {
  std::string word;
  for (const char c : text) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-') {
      word += c;
    } else if (!word.ends_with('_')) {
      word += '_';
    }
  }
  return word.substr(0, kMaxDeviceNameBytes);
}

/// Turns "2026-01-31T23:59:59Z" into "20260131_235959".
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

HistoryStems history_stems(const std::string& folder, const BenchRun& run) {
  std::string device = run.target.name;
  if (run.target.backend == "cpu" || device.empty()) device = "CPU";
  const std::string series = folder + "/" + kHistoryPrefix + file_word(device);
  return {series, unused_stem(series + "_" + file_time(run.started))};
}

bool has_dated_copy(const std::string& path, const std::string& folder) {
  const std::string content = read_file_or_empty(path);
  return std::ranges::any_of(std::filesystem::directory_iterator(folder), [&](const auto& entry) {
    std::error_code gone;
    return entry.path().filename().string().starts_with(kHistoryPrefix) &&
           entry.file_size(gone) == content.size() && read_file_or_empty(entry.path()) == content;
  });
}

PartialResults::PartialResults(const std::string& folder, const std::string& report_file) {
  if (!folder.empty()) {
    stem_ = folder + "/results";
  } else if (!report_file.empty()) {
    stem_ = std::filesystem::path(report_file).replace_extension();
  }
}

void PartialResults::save(BenchRun so_far) {
  if (stem_.empty()) return;
  so_far.interrupted = true;
  written_ = stem_ + ".unfinished" + so_far.id.substr(so_far.id.rfind('-')) + ".json";
  write_file(written_, render_json({bench_run_data(so_far)}));
}

void PartialResults::discard() const {
  std::error_code ignored;
  if (!written_.empty()) std::filesystem::remove(written_, ignored);
}

}  // namespace laptime::bench
