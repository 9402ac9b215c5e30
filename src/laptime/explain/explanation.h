// What a diff's causes and one run's findings have in common: a kind, a time, evidence and advice.
#pragma once

#include <string>
#include <vector>

#include "laptime/model/profile/ledger.h"

namespace laptime {

enum class CauseKind : std::uint8_t {
  // Changes on the device. `changes_device_time` relies on these coming first.
  kKernel,
  kPrecision,
  kShape,
  kLayout,
  kAlgorithm,
  kWorkload,
  kRecompute,
  kCopy,
  kDeviceSpeed,
  kCommunication,
  // A change on another rank.
  kStraggler,
  // Changes on the host.
  kHostSync,
  kHostStall,
  kLaunchBound,
  kAllocator,
  kCompile,
  // Something else has the device or the CPU.
  kContention,
  // Other kinds of step, or other shares of them.
  kStepMix,
  // Changes in a server's requests.
  kQueueing,
  kPrefillSpeed,
  kDecodeSpeed,
  kCache,
  kPreemption,
  // Whatever no detector explains.
  kOther,
};

template <>
inline constexpr std::array kNames<CauseKind>{
    "kernel",     "precision",    "shape",        "layout",        "algorithm",  "workload",
    "recompute",  "copy",         "device-speed", "communication", "straggler",  "host-sync",
    "host-stall", "launch-bound", "allocator",    "compile",       "contention", "step-mix",
    "queueing",   "prefill",      "decode",       "cache",         "preemption", "other"};

constexpr bool changes_device_time(CauseKind kind) {
  return kind <= CauseKind::kCommunication;
}

/// How well the evidence tells this explanation from others.
enum class Confidence : std::uint8_t { kLow, kMedium, kHigh };

template <>
inline constexpr std::array kNames<Confidence>{"low", "medium", "high"};

/// Where in the user's program most of some time went. Either name may be empty.
struct Where {
  std::string place;          ///< A path of modules or annotations: "DecoderLayer/MLP".
  std::string source;         ///< "model.py:41 forward"
  bool of_gradients = false;  ///< The work is the backward pass of what is there.
};

/// One row of support for an explanation.
struct Evidence {
  std::string subject;  ///< "addmm 8192x8960x1536". It is indented if it details the row above.
  std::string figures;  ///< "1.15 ms -> 17.2 ms  784 -> 52.5 TFLOP/s"
};

/// Lists of ledger lines as evidence are cut to this many rows, which is what a reader takes in.
constexpr std::size_t kMaxEvidenceRows = 8;

struct Explanation {
  CauseKind kind = CauseKind::kOther;
  Nanos time{};  ///< Per step: a cause's change, or the most that a finding could win back.
  Confidence confidence = Confidence::kLow;
  std::string summary;
  std::vector<Evidence> evidence;  ///< The most important comes first.
  std::string advice;
  Where where;

  /// Puts `rows` just after the first row of evidence, so that a brief report shows them too.
  void insert_after_first_evidence(const std::vector<Evidence>& rows) {
    const auto position = evidence.begin() + (evidence.empty() ? 0 : 1);
    evidence.insert(position, rows.begin(), rows.end());
  }
};

}  // namespace laptime
