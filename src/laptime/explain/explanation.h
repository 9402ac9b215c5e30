// What a diff's causes and one run's findings have in common.
#pragma once

#include <string>
#include <vector>

#include "laptime/model/profile/ledger.h"

namespace laptime {

/// Those up to kCommunication are changes on the device; the five after kStraggler, on the host.
enum class CauseKind : std::uint8_t {
  kKernel,
  kPrecision,
  kShape,
  kLayout,
  kAlgorithm,
  kWorkload,
  kRecompute,
  kCopy,
  kCommunication,
  kStraggler,
  kHostSync,
  kHostStall,
  kLaunchBound,
  kAllocator,
  kCompile,
  kOther,
};

template <>
inline constexpr std::array kNames<CauseKind>{
    "kernel",       "precision", "shape",         "layout",    "algorithm", "workload",
    "recompute",    "copy",      "communication", "straggler", "host-sync", "host-stall",
    "launch-bound", "allocator", "compile",       "other"};

/// Where most of some time went. Either may be empty.
struct Where {
  std::string place;
  std::string source;
  bool of_gradients = false;  ///< The work is the backward pass of what is there.
};

struct Evidence {
  std::string subject;  ///< "addmm 8192x8960x1536"
  std::string figures;  ///< "1.15 ms -> 17.2 ms  784 -> 52.5 TFLOP/s"
};

struct Explanation {
  CauseKind kind = CauseKind::kOther;
  Nanos time{};  ///< Per step: a cause's change, or the most that a finding could win back.
  std::string summary;
  std::vector<Evidence> evidence;  ///< The weightiest first.
  std::string advice;
  Where where;
};

}  // namespace laptime
