// What a file holds, as far as that decides whether it may be written over.
#pragma once

#include <cstdint>
#include <string>

namespace laptime {

enum class Existing : std::uint8_t {
  kNothing,  ///< No such file, or a pipe or a device.
  kNoData,   ///< Empty, or a few words with no figure or setting among them.
  kReport,   ///< laptime's own, in any format; or its figure.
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

/// It goes by content, and not by name.
Existing existing_at(const std::string& path);

/// "a trace"
const char* description(Existing existing);

}  // namespace laptime
