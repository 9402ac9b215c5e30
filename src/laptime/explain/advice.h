// Advice: what a user can try, in the words of the framework that the run used.
#pragma once

#include "laptime/explain/explanation.h"
#include "laptime/model/job.h"

namespace laptime {

/// A piece of advice that names a framework's functions or settings, and so has several wordings.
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

/// Returns the tip as it is worded for the job's framework.
std::string advice(Tip tip, const Job& job);

/// Returns what to try against a slow kernel on this line.
std::string kernel_advice(const Line& line, const Job& job);
/// Returns "Pad 50257 to 50304, a multiple of 64."
std::string padding_advice(std::int64_t size);
/// Returns what to try against a cause whose evidence suggests nothing more particular. It is
/// empty for the kinds whose advice always depends on the evidence.
std::string usual_advice(CauseKind kind, const Job& job);

}  // namespace laptime
