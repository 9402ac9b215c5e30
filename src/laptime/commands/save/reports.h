// Writes reports to files, and never over a measurement.
#pragma once

#include <string>

#include "laptime/report/render.h"

namespace laptime {

/// Writes the report to `path`, which may be "-". Markdown gets any figure beside it, as SVG. CSV
/// gives `table`, and the rows of `bench` are added to those that the file has. The warnings that
/// it returns say where an earlier result went.
Warnings save_report(const std::string& path, const Report& report, Format format,
                     const std::string& table = "");

/// Writes report.md and report.html.
void save_in_folder(const std::string& folder, const Report& report);

/// Adds the rows of `csv` to the file at `path`, or begins it. Returns false, and writes nothing,
/// if that file has other columns.
bool append_rows(const std::string& path, const std::string& csv);

/// Returns whether `path` is standard output, a pipe or a device.
bool is_stream(const std::string& path);

}  // namespace laptime
