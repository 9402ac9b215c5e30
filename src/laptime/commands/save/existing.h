// Tells what an existing file holds, as far as that decides whether it may be written over.
#pragma once

#include <cstdint>
#include <string>

namespace laptime {

enum class Existing : std::uint8_t {
  kNothing,  ///< No such file, or a pipe or a device.
  kNoData,   ///< Empty, or a few words with no figure or setting among them.
  kReport,   ///< One of laptime's own reports, in any format, or its figure.
  kSavedProfile,
  kExport,
  kBenchResult,
  kLoadResult,
  kRecordPart,
  kTrace,
  kLog,
  kOtherResult,
  kUnknown,  ///< Any text can be a log, given a pattern, so this may be a measurement too.
};

/// Goes by the file's content, and not by its ending.
Existing existing_at(const std::string& path);

/// Returns words for a refusal, such as "a trace".
const char* description(Existing existing);

}  // namespace laptime
