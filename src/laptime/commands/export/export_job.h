// Writes a job's events, from all its ranks and on one clock, for other tools.
//
// It takes two passes. The profile, which is small, gives the clocks and the matches of
// collectives. Then each trace is read again, cut to an Excerpt, and handed to the format's
// Exporter.
#pragma once

#include "laptime/base/units.h"
#include "laptime/ingest/files.h"

namespace laptime {

enum class ExportFormat : std::uint8_t { kPerfetto, kSqlite };

template <>
inline constexpr std::array kNames<ExportFormat>{"perfetto", "sqlite"};

struct ExportOptions {
  std::string path = "-";  ///< A trace is compressed if this ends in ".gz".
  ExportFormat format = ExportFormat::kPerfetto;
  std::optional<NumberSet> ranks;
  std::optional<NumberSet> steps;  ///< They are counted from 0, as in reports.
};

/// `profile` was read from `paths` with `reading`. They are now read again, one trace at a time.
/// Returns the warnings. Throws if a rank or step is asked for that does not exist.
Warnings export_job(const std::vector<std::string>& paths, const std::string& name, Profile profile,
                    const TraceOptions& reading, const ExportOptions& options);

}  // namespace laptime
