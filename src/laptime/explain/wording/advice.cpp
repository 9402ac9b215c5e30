#include "laptime/explain/wording/advice.h"

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/explain/features/lines.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

/// One tip as it is worded for each framework. Where a wording is null, the one above it is used.
struct TipWordings {
  Tip tip;
  const char* pytorch;
  const char* generic = nullptr;  ///< For a trace of any other framework, or of an unknown one.
  const char* jax = nullptr;
  const char* jax_on_gpu = nullptr;
};

constexpr auto kWordings = std::to_array<TipWordings>({
    {Tip::kTuneGemm, "Tune with PYTORCH_TUNABLEOP_ENABLED=1, or try the other BLAS library.",
     "Tune the GEMMs, or try another library or version of it.", nullptr,
     "Set XLA_FLAGS=--xla_gpu_autotune_level=4, and try both values of "
     "--xla_gpu_enable_triton_gemm and of --xla_gpu_enable_cublaslt."},
    {Tip::kTuneAttention, "Try another back end, with torch.nn.attention.sdpa_kernel().",
     "Try another attention kernel, or other block sizes."},
    {Tip::kTuneConvolution, "Check that cuDNN or MIOpen is on, and set cudnn.benchmark.",
     "Let the library tune its convolutions, and keep channels last.", nullptr,
     "Let XLA tune convolutions, with XLA_FLAGS=--xla_gpu_autotune_level=4."},
    {Tip::kTuneOther, "Make the inputs contiguous, or fuse these with torch.compile.",
     "Make the inputs contiguous, or fuse these kernels.",
     "See how XLA fused these, with XLA_FLAGS=--xla_dump_to=DIR."},
    {Tip::kAllowTf32, "Allow TF32: torch.set_float32_matmul_precision('high').", "Allow TF32.",
     "Allow TF32: jax.config.update('jax_default_matmul_precision', 'default')."},
    {Tip::kLeaveFp32,
     "Run them in bf16, or allow TF32: torch.set_float32_matmul_precision('high').",
     "Run them in bf16, or allow TF32.",
     "Run them in bf16, or leave jax_default_matmul_precision at its default."},
    {Tip::kFuseAttention,
     "Call scaled_dot_product_attention with a fused back end; sdpa_kernel() says why one is "
     "refused.",
     "Use a fused attention kernel.", "Use a fused kernel, such as Pallas's splash attention.",
     "Call jax.nn.dot_product_attention with implementation='cudnn'."},
    {Tip::kUseFusedAttention,
     "Call scaled_dot_product_attention with a fused back end, in bf16 or fp16.",
     "Use a fused attention kernel, in bf16 or fp16.",
     "Use a fused kernel, such as Pallas's splash attention.",
     "Call jax.nn.dot_product_attention with implementation='cudnn', in bf16 or fp16."},
    {Tip::kUseCausalFlag,
     "For the fastest kernels, pass no attn_mask where nothing is masked, and is_causal=True in "
     "place of a causal one.",
     "Ask for a causal mask by its flag, so that the fastest kernels apply."},
    {Tip::kUseFasterOperators, "Use the faster run's operators, or fuse these with torch.compile.",
     "Use the faster run's kernels, or fuse these.",
     "Use the faster run's operations, and compare the two runs' XLA_FLAGS and jit boundaries."},
    {Tip::kAvoidTransposes,
     "Remove the contiguous() or reshape() that copies, or make the tensor in the layout that is "
     "needed.",
     "Make the tensor in the layout that is needed."},
    {Tip::kUseChannelsLast,
     "Convert the model and its inputs with .to(memory_format=torch.channels_last).",
     "Keep the model and its inputs with their channels last."},
    {Tip::kRecomputeLess, "If memory allows, checkpoint fewer layers, or only cheap operators.",
     nullptr,
     "If memory allows, give jax.checkpoint a policy that saves more, such as dots_saveable."},
    {Tip::kAvoidUploads,
     "Keep the data on the device, or copy it from pinned memory with non_blocking=True on a "
     "stream of its own.",
     "Keep the data on the device, or copy it from pinned memory on a stream of its own.",
     "Keep the data on the device, or start jax.device_put for the next batch a step ahead."},
    {Tip::kAvoidDeviceCopies,
     "Remove the clone() or the move between devices, or overlap it with compute.",
     "Remove the copy, or overlap it with compute.",
     "Check donate_argnums and shardings, and what scan stacks for the backward pass."},
    {Tip::kOverlapGradients,
     "Overlap it with the backward pass (bucket_cap_mb), reduce in bf16, or accumulate gradients "
     "under no_sync().",
     "Overlap it with the backward pass, reduce in bf16, or accumulate gradients.", nullptr,
     "Overlap it with XLA_FLAGS=--xla_gpu_enable_latency_hiding_scheduler=true, reduce in bf16, or "
     "accumulate gradients."},
    {Tip::kRecordStacks,
     "The trace does not show what the host does. Record with with_stack=True, or run py-spy "
     "record --idle -- python YOUR_SCRIPT.",
     "The trace does not show what the host does. Put NVTX or ROCTx ranges around its work, or run "
     "py-spy record --idle -- python YOUR_SCRIPT.",
     "The trace does not show what the host does. Record with python_tracer_level=1, or run py-spy "
     "record --idle -- python YOUR_SCRIPT."},
    {Tip::kLaunchLess,
     "Launch fewer, larger kernels: batch the work, or use torch.compile or CUDA or HIP graphs.",
     "Launch fewer, larger kernels: batch the work, or use CUDA or HIP graphs.",
     "Put the whole step under one jax.jit, and do not block on each step's result."},
    {Tip::kUseGraphs,
     "Capture the step in a CUDA or HIP graph, or compile with mode='reduce-overhead'.",
     "Capture the step in a CUDA or HIP graph.", "Put the whole step under one jax.jit.",
     "Put the whole step under one jax.jit, and leave --xla_gpu_enable_command_buffer at its "
     "default."},
    {Tip::kCompareHosts,
     "Compare CPUs, their load and the profiler's options; torch.compile or graphs take the host "
     "out of it.",
     "Compare CPUs, their load and the profiler's options."},
    {Tip::kAllocateLess,
     "Remove calls to empty_cache(); if sizes vary, set "
     "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
     "Allocate buffers once, or from a pool.",
     "Leave XLA_PYTHON_CLIENT_ALLOCATOR and XLA_PYTHON_CLIENT_PREALLOCATE at their defaults."},
    {Tip::kCompileLess,
     "Pad inputs to fixed shapes or mark them dynamic, and warm each shape up; "
     "TORCH_LOGS=recompiles says why it recompiles.",
     "Warm each shape and kernel up before the steps that count.",
     "Pad inputs to fixed shapes, and warm each shape up; JAX_EXPLAIN_CACHE_MISSES=1 says why it "
     "recompiles."},
    {Tip::kNone, ""},
    {Tip::kLeaveTritonGemm,
     "XLA made this kernel with Triton. Set XLA_FLAGS=--xla_gpu_enable_triton_gemm=false to use "
     "the BLAS library, or --xla_gpu_autotune_level=4 to tune it."},
    {Tip::kCheckValues,
     "The kernel and its shapes are the same, so check what its inputs hold and how they are "
     "aligned, and what runs beside it."},
    {Tip::kRecordShapes,
     "The kernel is the same, and may have more to do. Record with record_shapes=True to see.",
     "The kernel is the same, and the trace has no shapes: check the size of its inputs."},
    {Tip::kRecordOperators,
     "Record both runs with record_shapes=True, to tell more work from slower kernels.",
     "Record both runs with their operators and shapes, to tell more work from slower kernels."},
    {Tip::kRecordMore,
     "Record both runs with laptime run --repeats 3, which adds their clocks, settings and noise."},
    {Tip::kTraceSlowSteps, "Find the slow steps with laptime steps, and trace those."},
    {Tip::kCheckClocks,
     "Check clocks, power caps and heat while it runs: nvidia-smi -q -d CLOCK,POWER,PERFORMANCE, "
     "or amd-smi metric."},
    {Tip::kKeepType, "Keep these layers in {faster_type}."},
    {Tip::kKeepTypeOrAllowTf32, "Keep these layers in {faster_type}, or allow TF32."},
    {Tip::kRunInBf16, "Run them in bf16."},
    {Tip::kLeaveFp64,
     "Use fp32 unless the precision is needed; arrays from NumPy are fp64 by default."},
    {Tip::kPad, "Pad {size} to {padded}, a multiple of {multiple}."},
    {Tip::kFindOddSize,
     "Pad it, be it the vocabulary or a width, to a multiple of 64; record_shapes=True shows which "
     "it is.",
     "Pad it, be it the vocabulary or a width, to a multiple of 64."},
    {Tip::kFillTiles, "Try a nearby size that fills whole tiles, such as a multiple of 128."},
    {Tip::kTuneForSize, "It fills whole tiles already, so tune the kernels for this size."},
    {Tip::kUseLargerPieces, "Use larger chunks or batches."},
    {Tip::kKeepLayout, "Keep these tensors in the faster layout from where they are made."},
    {Tip::kCompile,
     "Use torch.compile; if it is on, TORCH_LOGS=graph_breaks shows what fell back."},
    {Tip::kTuneCompiled,
     "The compiled kernels lose here: try mode='max-autotune', or leave this part eager."},
    {Tip::kMendGraphBreak,
     "Run with TORCH_LOGS=graph_breaks to see the line, and move it out of the model; "
     "fullgraph=True keeps it so."},
    {Tip::kFuseOptimiser, "Make the optimizer with fused=True, or else foreach=True.",
     "Use a fused optimizer, or the faster run's."},
    {Tip::kCompareOptimisers,
     "Compare the two optimizers, their options, and whether their gradients are sparse."},
    {Tip::kWeighOptimisers,
     "If this is meant, compare the time to a given loss, and use the optimizer's fused or batched "
     "form if it has one."},
    {Tip::kStopDeterminism,
     "Unless runs must repeat exactly, remove torch.use_deterministic_algorithms(True); "
     "torch.utils.deterministic.fill_uninitialized_memory = False saves the fills."},
    {Tip::kCheckSizes,
     "If this is meant, compare time per unit of work; if not, check batch size, length and "
     "depth."},
    {Tip::kCheckSizesWithShapes,
     "Check batch size, length and width; record_shapes=True shows which it is.",
     "Check batch size, length and width."},
    {Tip::kCheckNeeded, "Check that this work is needed in every step."},
    {Tip::kUseBf16, "In bf16, autocast needs no GradScaler."},
    {Tip::kSampleLess,
     "Cut the vocabulary with top_k before top_p sorts it, or use a fused sampler."},
    {Tip::kUseCache, "Pass use_cache=True, and check that the model's config does not turn it off.",
     "Keep the keys and values of earlier tokens."},
    {Tip::kOffloadLess,
     "If they fit, keep them on the device: check device_map and the options that offload. If not, "
     "pin them and prefetch."},
    {Tip::kOverlapCopies, "Start them on a stream of their own, from pinned memory, a step ahead."},
    {Tip::kAvoidDownloads,
     "Keep the results on the device, or copy them less often, to pinned memory with "
     "non_blocking=True.",
     "Keep the results on the device, or copy them less often, to pinned memory."},
    {Tip::kUseNoSync,
     "While gradients accumulate, run all but the last backward pass under no_sync().",
     "While gradients accumulate, reduce them only after the last pass."},
    {Tip::kKeepWeightsGathered,
     "If memory allows, set reshard_after_forward=False, or shard only gradients and optimizer "
     "state."},
    {Tip::kSyncLess, "Keep values on the device; read them together, once a step or less."},
    {Tip::kSyncLater,
     "Do not block on every step: read its results a step later, or every few steps."},
    {Tip::kUnsetSwitch, "Remove {switch}, which is for debugging."},
    {Tip::kStopDetectingAnomalies,
     "Remove torch.autograd.set_detect_anomaly(True) or detect_anomaly, which is for debugging."},
    {Tip::kLoadAhead,
     "Prepare batches ahead of the step: add loader workers (num_workers), or make each sample "
     "cheaper.",
     "Prepare batches ahead of the step, on other threads or processes."},
    {Tip::kCollectLess, "Call gc.collect() less often, or gc.freeze() once the model is built."},
    {Tip::kSaveLess,
     "Save less often, or in the background with torch.distributed.checkpoint.async_save.",
     "Save less often, or in the background."},
    {Tip::kLogLess, "Log less often, or hand the records to another process."},
    {Tip::kMoveOffCpu,
     "This operator launches nothing. Move its tensors to the device, or do it ahead of the step."},
    {Tip::kProfileNatively,
     "The time is inside this operator, on the host. To see where, run py-spy record --native -- "
     "python YOUR_SCRIPT."},
    {Tip::kRepeatShapes, "The library plans each new shape, so pad inputs to a few fixed sizes."},
    {Tip::kMoveOffThread,
     "Make this quicker, do it less often, or do it while the device has work."},
    {Tip::kOverlapScheduler, "Overlap the scheduler's and the sampler's work with the model's."},
    {Tip::kFreeInterpreter,
     "Move that thread's work to another process. To find it, run py-spy top --gil --pid PID."},
    {Tip::kFreeCpu,
     "Give the job cores of its own. See what else runs with top, and the job's share with taskset "
     "-cp PID and its cgroup's cpu.stat."},
    {Tip::kFindTenant,
     "List its other users with nvidia-smi or amd-smi process, and give the job a GPU of its own."},
    {Tip::kMoveBackgroundWork,
     "Run that work at another time or on another GPU, or give the loop's stream a higher "
     "priority."},
    {Tip::kTrimAroundGraphs,
     "A graph is in use already, so cut the host's work around its replays."},
    {Tip::kDoNotBlockOnProgram,
     "The step is one program already, so do not block on each step's result."},
    {Tip::kStopSearching,
     "Where sizes vary, set torch.backends.cudnn.benchmark = False, or pad inputs to a few fixed "
     "sizes."},
    {Tip::kWarmUp,
     "Run a step before those that count, or load kernels at the start with "
     "CUDA_MODULE_LOADING=EAGER."},
});

}  // namespace

std::string advice(Tip tip, std::string_view framework) {
  const auto* wordings = std::ranges::find(kWordings, tip, &TipWordings::tip);
  CHECK(wordings != kWordings.end());
  if (framework == kXlaOnGpu && wordings->jax_on_gpu != nullptr) return wordings->jax_on_gpu;
  if (framework.starts_with("XLA") && wordings->jax != nullptr) return wordings->jax;
  if (framework != kPyTorch && wordings->generic != nullptr) return wordings->generic;
  return wordings->pytorch;
}

std::string advice(Tip tip, const Job& job) {
  return advice(tip, job.framework());
}

Tip kernel_tip(const Line& line) {
  switch (line.key.category) {
    case Category::kAttention: return Tip::kTuneAttention;
    case Category::kConvolution: return Tip::kTuneConvolution;
    case Category::kGemm:
      return top_part_name(line.kernels).starts_with("gemm_fusion") ? Tip::kLeaveTritonGemm
                                                                    : Tip::kTuneGemm;
    default: return Tip::kTuneOther;
  }
}

Tip copy_tip(const std::string& operation) {
  if (operation == "memcpy_d2h") return Tip::kAvoidDownloads;
  return is_host_transfer(operation) ? Tip::kAvoidUploads : Tip::kAvoidDeviceCopies;
}

}  // namespace laptime
