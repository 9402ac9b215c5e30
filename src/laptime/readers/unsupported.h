// Recognises the profilers' formats that laptime does not read, so that its error can name the
// format and say how to record one that it does read.
#pragma once

#include <optional>
#include <string_view>

#include "laptime/base/error.h"
#include "laptime/base/io/query.h"

namespace laptime {

enum class Unsupported : std::uint8_t {
  kPerfetto,
  kRocprofV1,
  kRocprofTotals,
  kRocprofCompute,
  kRpd,
  kProton,
  kAscend,
  kNvprof,
  kNsightCompute,
  kNsightStream,
  kNsightTable,
  kRiegeli,
  kExecutionTrace,
  kMemorySnapshot,
};

/// The error for such a file. When nothing in a folder can be read, this error is reported in
/// preference to the others, since it says the most.
class UnsupportedFormat : public Error {
 public:
  explicit UnsupportedFormat(Unsupported format);
  /// Refuses a Chrome trace that no known profiler wrote. `spans` describes the events in it.
  explicit UnsupportedFormat(const std::string& spans);
};

/// Recognises a format by a file's first bytes, and by its name only where those cannot tell.
std::optional<Unsupported> unsupported_format(std::string_view head, std::string_view name);
/// Recognises a format by a database's tables.
std::optional<Unsupported> unsupported_format(const DatabaseReader& database);

}  // namespace laptime
