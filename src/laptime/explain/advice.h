// What to try, in the words of the framework that a run used.
#pragma once

#include "laptime/explain/explanation.h"
#include "laptime/model/job.h"

namespace laptime {

/// Advice that names a framework's functions or settings.
enum class Tip : std::uint8_t {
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
};

std::string advice(Tip tip, const Job& job);

/// Against a slow kernel on this line.
std::string kernel_advice(const Line& line, const Job& job);
/// "Pad 50257 to 50304, a multiple of 64."
std::string padding_advice(std::int64_t size);
/// What to try against a cause, where the evidence suggests nothing more particular.
std::string usual_advice(CauseKind kind, const Job& job);

}  // namespace laptime
