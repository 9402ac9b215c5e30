// What a detector returns: a pattern that it saw, and the time that the pattern would explain.
#pragma once

#include "laptime/explain/explanation.h"
#include "laptime/explain/features/shape_pairs.h"

namespace laptime {

/// Everything that a detector can recognise. Where two claim the same time, the one that is listed
/// first gets it. So a switch comes before the symptoms that it has, and sharp evidence before
/// weak.
enum class Pattern : std::uint8_t {
  kLostNoSync,
  kResharding,
  kStraggler,
  kCommunication,

  kAlgorithmSearch,  ///< cudnn.benchmark
  kCompile,
  kLazyLoading,
  kAnomalyDetection,
  kBlockingLaunches,
  kRecompute,
  kBackgroundWork,
  kSharedDevice,
  kManyPieces,
  kOffloading,
  kLostOverlap,
  kPageableCopy,
  kStaging,
  kCopy,
  kAllocator,
  kLostGraph,
  kOutsideJit,
  kHeldInterpreter,
  kSharedCpu,
  kLoaderStall,
  kCollectorStall,
  kCheckpointStall,
  kLoggingStall,

  kOtherOptimiser,
  kUnfusedOptimiser,
  kOptimiserOperators,
  kClipping,
  kLossScaling,
  kSampling,
  kHostSync,
  kLostCache,
  kUnfusedAttention,
  kMaskedAttention,
  kDeterministic,
  kGraphBreak,
  kEager,
  kAttentionByHand,
  kReplacedOperators,
  kMoreWork,
  kOtherType,
  kPlainFp32,
  kFp32Peak,
  kFp64,
  kOtherStrides,
  kConvertedLayout,
  kTransposes,
  kMisaligned,
  kUnalignedKernels,
  kAwkwardSize,
  kSmallPieces,

  // From here on, a pattern only gets what is no side effect of one above.
  kDeviceSpeed,
  kOtherDevice,
  kLostTf32,
  kUnrecordedSizes,
  kMuchSlowerKernel,
  kSlowerKernel,
  kBelowRoofline,
  kAddedWork,
  kSmallCopies,
  kStall,

  // These get the idle time that follows from no other.
  kExposedStall,
  kMoreLaunches,
  kSlowerHost,
  kLongerGaps,
  kLaunchBound,
};

constexpr Pattern kFirstGeneralPattern = Pattern::kDeviceSpeed;
constexpr Pattern kFirstLeftoverPattern = Pattern::kExposedStall;

/// One value for each of two runs.
template <typename T>
struct Sides {
  T a{};
  T b{};

  [[nodiscard]] const T& of(bool is_b) const { return is_b ? b : a; }
  /// These return the side that a change of `delta` from A to B makes the slower, or the faster.
  [[nodiscard]] const T& slower(Nanos delta) const { return of(delta >= 0ns); }
  [[nodiscard]] const T& faster(Nanos delta) const { return of(delta < 0ns); }
};

/// Time on one line: of its change in a diff, or of its own time in a single run.
struct Claim {
  std::size_t line = 0;
  Nanos time{};
  Nanos floor{};  ///< In a single run, the part of `time` that would stay once the fault is mended.
};

using Claims = std::vector<Claim>;

/// The part of the change in the gaps between kernels that a pattern could account for. The arbiter
/// adds what its kernels cost to launch.
struct GapClaim {
  Nanos expected{};  ///< Where claims compete, they share the gaps in proportion to this.
  Nanos limit{};     ///< The most that it takes where none does.
};

/// What a detector saw that its lines do not show. Each pattern's wording says which it uses.
struct Observation {
  std::optional<bool> in_b;  ///< The run that has the pattern, if that need not be the slower one.
  std::string subject;       ///< A call, an operator, a place.
  Sides<double> count;       ///< Per step. For a single run, it is in `b`.
  Sides<std::string> value;  ///< A type, a layout.
  std::optional<DimensionChange> dimension;
  double factor = 1;
  Nanos each{};  ///< The mean length of what is counted.
};

struct Hypothesis {
  Pattern pattern{};
  Confidence strength = Confidence::kHigh;
  Claims claims;
  Claims side_effects;  ///< Changes that it would bring about, but that are no evidence of it.
  GapClaim gaps;
  Nanos at_least{};  ///< With less time than this, it may be noise.
  Observation seen;
};

using Hypotheses = std::vector<Hypothesis>;

}  // namespace laptime
