#include "laptime/explain/advice.h"

#include <fmt/format.h>

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/explain/features.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

/// One tip as it is worded for each framework. Where a wording is null, the one above it is used.
struct TipWordings {
  Tip tip;
  const char* pytorch;
  const char* generic;  ///< For a trace of any other framework, or of an unknown one.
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
     "Pass is_causal=True and no attn_mask, so that the fastest back ends apply.",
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
    {Tip::kRecordStacks, "Record with with_stack=True to see what it is.",
     "Put NVTX or ROCTx ranges around the host's work to see what it is.",
     "Record with python_tracer_level=1 to see what it is."},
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
});

}  // namespace

std::string advice(Tip tip, const Job& job) {
  const auto* wordings = std::ranges::find(kWordings, tip, &TipWordings::tip);
  CHECK(wordings != kWordings.end());
  const std::string framework = job.framework();
  if (framework == kXlaOnGpu && wordings->jax_on_gpu != nullptr) return wordings->jax_on_gpu;
  if (framework.starts_with("XLA") && wordings->jax != nullptr) return wordings->jax;
  if (framework != kPyTorch && wordings->generic != nullptr) return wordings->generic;
  return wordings->pytorch;
}

std::string kernel_advice(const Line& line, const Job& job) {
  if (line.key.category == Category::kGemm &&
      top_part_name(line.kernels).starts_with("gemm_fusion")) {
    return "XLA made this kernel with Triton. Set XLA_FLAGS=--xla_gpu_enable_triton_gemm=false to "
           "use the BLAS library, or --xla_gpu_autotune_level=4 to tune it.";
  }
  switch (line.key.category) {
    case Category::kAttention: return advice(Tip::kTuneAttention, job);
    case Category::kConvolution: return advice(Tip::kTuneConvolution, job);
    case Category::kGemm: return advice(Tip::kTuneGemm, job);
    default: return advice(Tip::kTuneOther, job);
  }
}

std::string padding_advice(std::int64_t size) {
  // A multiple of 16 is aligned in any type of a byte or more. One of 64 also suits the kernels'
  // tiles, and from this size on it adds at most an eighth.
  constexpr std::int64_t kMinSizeForCoarsePadding = 512;
  const std::int64_t multiple = size < kMinSizeForCoarsePadding ? 16 : 64;
  const Int128 padded = (Int128{size} + multiple - 1) / multiple * multiple;
  return fmt::format("Pad {} to {}, a multiple of {}.", size, padded, multiple);
}

std::string usual_advice(CauseKind kind, const Job& job) {
  switch (kind) {
    case CauseKind::kLayout:
      return "Keep these tensors in the faster layout from where they are made.";
    case CauseKind::kRecompute: return advice(Tip::kRecomputeLess, job);
    case CauseKind::kCopy: return advice(Tip::kAvoidUploads, job);
    case CauseKind::kHostSync:
      return "Keep values on the device; read them together, once a step or less.";
    case CauseKind::kHostStall:
      if (job.kinds.serves) {
        return "Overlap the scheduler's and the sampler's work with the model's.";
      }
      return "Move this off the launching thread: prefetch, or add loader workers.";
    case CauseKind::kLaunchBound: return advice(Tip::kLaunchLess, job);
    case CauseKind::kAllocator: return advice(Tip::kAllocateLess, job);
    case CauseKind::kCompile: return advice(Tip::kCompileLess, job);
    default: return "";
  }
}

}  // namespace laptime
