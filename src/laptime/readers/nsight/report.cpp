// Reads a .nsys-rep by having `nsys` export it, since the format of a report is not published.
#include <fmt/format.h>

#include <filesystem>

#include "laptime/base/error.h"
#include "laptime/base/io/process.h"
#include "laptime/base/io/temporary.h"
#include "laptime/base/text.h"
#include "laptime/readers/nsight/reader.h"

namespace laptime {
namespace {

std::string last_line_of(const std::string& path) {
  constexpr std::size_t kTailBytes = 300;  // as much as an error message should quote
  Seekable log(*open_file(path));
  const std::string_view end =
      trim(log.read(log.size() - std::min(log.size(), kTailBytes), kTailBytes));
  return std::string(end.substr(end.find_last_of("\r\n") + 1));
}

/// The folder of the export is gone once this returns, and the open database is still readable.
std::unique_ptr<DatabaseReader> export_report(Source& source, const std::string& name) {
  const TemporaryFolder folder;
  // nsys needs the file's usual extension, and would take a leading dash for an option.
  std::string report = folder.path("report.nsys-rep");
  if (source.file().empty()) {
    folder.store("report.nsys-rep", source);
  } else if (source.file().ends_with(".nsys-rep") || source.file().ends_with(".qdrep")) {
    report = std::filesystem::absolute(source.file());
  } else {
    std::filesystem::create_symlink(std::filesystem::absolute(source.file()), report);
  }
  const std::string exported = folder.path("report.sqlite");
  const std::optional<int> status = run_program(
      {"nsys", "export", "--type=sqlite", "--output=" + exported, report}, folder.path("log"));
  const std::string command = "nsys export --type=sqlite " + shell_path(name);
  if (!status) {
    throw Error(fmt::format(
        "is an Nsight Systems report, and nsys is not on the PATH; where it is, run `{}`, and give "
        "laptime the .sqlite file",
        command));
  }
  if (*status != 0 || !std::filesystem::exists(exported)) {
    throw Error(fmt::format("`{}` failed with status {}: {}", command, *status,
                            last_line_of(folder.path("log"))));
  }
  return std::make_unique<DatabaseReader>(*open_file(exported));
}

}  // namespace

bool is_nsight_report(std::string_view head) {
  return head.starts_with("NVIDIA Tegra Profiler Report");
}

std::vector<Trace> read_nsight_report(Source& source, const std::string& name) {
  return read_nsight(*export_report(source, name));
}

}  // namespace laptime
