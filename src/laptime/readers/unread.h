// Profilers' formats that laptime knows but does not read, and the way from each to one that it
// does.
#pragma once

#include <optional>
#include <string_view>

#include "laptime/base/error.h"
#include "laptime/base/io/query.h"

namespace laptime {

enum class Unread : std::uint8_t {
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

/// Says more than any other failure beside it in a folder.
class UnreadFormat : public Error {
 public:
  explicit UnreadFormat(Unread format);
  /// For a Chrome trace of no known profiler, whose `spans` are described.
  explicit UnreadFormat(const std::string& spans);
};

/// By a file's first bytes, and by its name only where those cannot tell.
std::optional<Unread> unread_format(std::string_view head, std::string_view name);
std::optional<Unread> unread_format(const DatabaseReader& database);

}  // namespace laptime
