// Decodes the columns that the tables of events in an Nsight Systems export have in common.
#pragma once

#include "laptime/base/io/query.h"
#include "laptime/readers/common/recording.h"

namespace laptime::nsight {

/// A global id has 24 bits for the thread, and 24 above them for the process.
constexpr std::int64_t kIdsPerProcess = 1 << 24;

/// The columns with which each query of device work begins. A query of the host's events has the
/// same ones up to `kGlobalId`, or up to `kCorrelation`.
enum Column : int { kStart, kEnd, kGlobalId, kCorrelation, kDeviceId, kStreamId, kFirstOwn };

inline Recording::Times times_in(const ResultRow& row) {
  return checked_times(row.integer(kStart), row.integer(kEnd));
}

/// The bits above the process identify the machine. A report is of one machine, so they are unused.
inline ThreadId thread_in(const ResultRow& row) {
  const std::int64_t id = row.integer(kGlobalId).value_or(0);
  return {id / kIdsPerProcess % kIdsPerProcess, id % kIdsPerProcess};
}

inline StreamId stream_in(const ResultRow& row) {
  return {thread_in(row).process, row.integer(kDeviceId).value_or(0),
          row.integer(kStreamId).value_or(0)};
}

/// `copy_kind` is one of CUPTI's CUpti_ActivityMemcpyKind. A CUDA array is on the device.
inline Direction direction_of(std::int64_t copy_kind) {
  switch (copy_kind) {
    case 1:   // host to device
    case 3:   // host to array
    case 11:  // unified memory, host to device
      return Direction::kToDevice;
    case 2:   // device to host
    case 4:   // array to host
    case 12:  // unified memory, device to host
      return Direction::kToHost;
    case 5:  // array to array
    case 6:  // array to device
    case 7:  // device to array
    case 8:  // device to device
      return Direction::kOnDevice;
    case 10:  // peer to peer
    case 13:  // unified memory, from one device to another
      return Direction::kToPeer;
    default: return Direction::kUnknown;
  }
}

/// Returns whether an NVTX event is a range: push/pop (59) or start/end (60), or the same two from
/// a text file (70, 71). Having an end is not enough, since older exports give marks and names an
/// end of 0.
inline bool is_range(std::optional<std::int64_t> event_type) {
  return !event_type || event_type == 59 || event_type == 60 || event_type == 70 ||
         event_type == 71;
}

}  // namespace laptime::nsight
