// Writes a job's events, from all its ranks and on one clock, for other tools.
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
  std::optional<NumberSet> steps;  ///< As reports number them.
};

/// `profile` was loaded from `paths` with `reading`; they are now read again, one trace at a time.
/// Returns the warnings. Throws if a rank or step is asked for that does not exist.
Warnings export_job(const std::vector<std::string>& paths, const std::string& name, Profile profile,
                    const LoadOptions& reading, const ExportOptions& options);

}  // namespace laptime
