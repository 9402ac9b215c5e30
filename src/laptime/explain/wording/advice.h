// Advice: what a user can try, in the words of the framework that the run used.
#pragma once

#include "laptime/explain/explanation.h"
#include "laptime/model/job.h"

namespace laptime {

/// A piece of advice. One that names a framework's functions or settings has several wordings.
enum class Tip : std::uint8_t {
  kNone,
  kTuneGemm,
  kTuneAttention,
  kTuneConvolution,
  kTuneOther,
  kAllowTf32,
  kLeaveFp32,
  kFuseAttention,
  kUseFusedAttention,
  kUseCausalFlag,
  kUseFasterOperators,
  kAvoidTransposes,
  kUseChannelsLast,
  kRecomputeLess,
  kAvoidUploads,
  kAvoidDeviceCopies,
  kOverlapGradients,
  kRecordStacks,
  kLaunchLess,
  kUseGraphs,
  kCompareHosts,
  kAllocateLess,
  kCompileLess,
  kLeaveTritonGemm,
  kCheckValues,
  kRecordShapes,
  kRecordOperators,
  kRecordMore,
  kTraceSlowSteps,
  kCheckClocks,
  kKeepType,
  kKeepTypeOrAllowTf32,
  kRunInBf16,
  kLeaveFp64,
  kPad,
  kFindOddSize,
  kFillTiles,
  kTuneForSize,
  kUseLargerPieces,
  kKeepLayout,
  kCompile,
  kTuneCompiled,
  kMendGraphBreak,
  kFuseOptimiser,
  kCompareOptimisers,
  kWeighOptimisers,
  kStopDeterminism,
  kCheckSizes,
  kCheckSizesWithShapes,
  kCheckNeeded,
  kUseBf16,
  kSampleLess,
  kUseCache,
  kOffloadLess,
  kOverlapCopies,
  kAvoidDownloads,
  kUseNoSync,
  kKeepWeightsGathered,
  kSyncLess,
  kSyncLater,
  kUnsetSwitch,
  kStopDetectingAnomalies,
  kLoadAhead,
  kCollectLess,
  kSaveLess,
  kLogLess,
  kMoveOffCpu,
  kProfileNatively,
  kRepeatShapes,
  kMoveOffThread,
  kOverlapScheduler,
  kFreeInterpreter,
  kFreeCpu,
  kFindTenant,
  kMoveBackgroundWork,
  kTrimAroundGraphs,
  kDoNotBlockOnProgram,
  kStopSearching,
  kWarmUp,
};

/// Returns the tip as it is worded for a framework. It may have names in braces, as in patterns.h.
std::string advice(Tip tip, std::string_view framework);
std::string advice(Tip tip, const Job& job);

/// Returns the tip against a slow kernel on this line.
Tip kernel_tip(const Line& line);
/// Returns the tip against copies in one direction, such as "memcpy_h2d".
Tip copy_tip(const std::string& operation);

}  // namespace laptime
