// The constants were fitted to the tuning runs of benchmarks/predict.
#include "laptime/analysis/predict/kernel_model.h"

#include "laptime/base/text.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

// What a kernel takes however little it does.
constexpr double kKernelNs = 1800;
constexpr double kMatrixKernelNs = 3500;
// Starting and ending a GEMM's tile costs as much as this many steps along its inner dimension.
constexpr double kGemmRampDepth = 128;
// A GEMM whose rows are not aligned runs on an older generation's kernels.
constexpr double kMisalignedSlowdown = 5.5;
// Fused attention reaches this share of a GEMM's rate on long sequences, and half of that at a
// length of kAttentionRampLength. Narrow heads reach less.
constexpr double kAttentionShare = 0.75;
constexpr double kAttentionRampLength = 500;
constexpr double kNarrowHeadShare = 0.7;
constexpr std::int64_t kWideHead = 128;
// Other good kernels reach these shares of a GEMM's rate and of a copy's.
constexpr double kConvolutionShare = 0.45;
constexpr double kStreamingShare = 0.75;
// Without a cost, these shares of a kernel's time are taken to be arithmetic and memory traffic.
constexpr double kGuessedArithmetic = 0.8;
constexpr double kGuessedMatrixTraffic = 0.4;
// The rates of an unknown device. Only ratios of times are taken with them.
constexpr double kUsualMemory = 3000;
constexpr double kUsualMatrix = 800e3;
constexpr double kUsualFp32 = 50e3;

double memory_rate(const DeviceRates& rates) {
  return rates.memory().value_or(kUsualMemory);
}

double matrix_rate(const DeviceRates& rates, const std::string& type) {
  // A device without TF32 multiplies the same matrices in fp32.
  if (type == "tf32" && !rates.matrix(type)) return matrix_rate(rates, matrix_type("fp32"));
  return rates.matrix(type).value_or(type.starts_with("fp32") ? kUsualFp32 : kUsualMatrix);
}

/// Returns how much longer `target` takes for what is neither traffic nor matrix work. That goes
/// with the number of cores, which has grown about as the root of their peak.
double core_ratio(const DeviceRates& rates, const DeviceRates& target) {
  const std::optional<double> now = rates.peaks.peak("fp32");
  const std::optional<double> then = target.peaks.peak("fp32");
  if (now && then) return std::sqrt(*now / *then);
  return std::sqrt(memory_rate(rates) / memory_rate(target));
}

/// Arithmetic and traffic overlap in a matrix kernel, so the longer nearly sets its time.
double overlapped(double arithmetic, double traffic) {
  return std::sqrt(std::hypot(arithmetic * arithmetic, traffic * traffic));
}

double attention_share(const KernelCall& call) {
  if (call.shapes.empty() || call.shapes[0].size() != 4) return kAttentionShare / 2;
  auto length = static_cast<double>(call.shapes.back().size() == 4 ? call.shapes.back()[2] : 1);
  if (contains(call.variant, "causal")) length /= 2;
  length = std::max(length, 1.0);
  const double of_heads = call.shapes[0][3] < kWideHead ? kNarrowHeadShare : 1;
  return kAttentionShare * of_heads * length / (length + kAttentionRampLength);
}

double modelled_ns(const KernelCall& call, const DeviceRates& rates) {
  const double traffic = call.bytes / memory_rate(rates);
  if (!is_matrix(call.category)) return kKernelNs + traffic / kStreamingShare;
  double arithmetic = call.flops / matrix_rate(rates, call.arithmetic);
  if (call.is_guessed) return kMatrixKernelNs + overlapped(arithmetic, traffic);
  if (call.category == Category::kAttention) arithmetic /= attention_share(call);
  if (call.category == Category::kConvolution) arithmetic /= kConvolutionShare;
  if (const std::optional<GemmSizes> gemm = gemm_sizes(call); gemm && gemm->k > 0) {
    const bool is_plain = call.arithmetic.starts_with("fp32");
    if (!is_plain) arithmetic *= 1 + kGemmRampDepth / static_cast<double>(gemm->k);
  }
  return kMatrixKernelNs + overlapped(arithmetic, traffic);
}

/// A time as a sum. The rest is what its cores spend on each element.
struct TimeParts {
  double fixed = 0;
  double traffic = 0;
  double arithmetic = 0;
  double rest = 0;
};

TimeParts split_time(const KernelCall& call, const DeviceRates& rates) {
  double left = call.ns;
  const auto take = [&](double time) {
    time = std::min(time, left);
    left -= time;
    return time;
  };
  TimeParts parts;
  parts.fixed = take(call.launches * kKernelNs);
  parts.traffic = take(call.bytes / memory_rate(rates));
  if (is_matrix(call.category)) {
    parts.arithmetic = take(call.flops / matrix_rate(rates, call.arithmetic));
  }
  parts.rest = left;
  return parts;
}

double ratio(double changed, double now) {
  return now > 0 ? changed / now : 1;
}

/// `rest_ratio` is the factor on what is neither fixed, traffic nor matrix work.
double summed_ns(const KernelCall& call, const DeviceRates& rates, const KernelCall& changed,
                 const DeviceRates& target, double rest_ratio) {
  const TimeParts parts = split_time(call, rates);
  return parts.fixed + parts.rest * rest_ratio +
         parts.traffic *
             ratio(changed.bytes / memory_rate(target), call.bytes / memory_rate(rates)) +
         parts.arithmetic * ratio(changed.flops / matrix_rate(target, changed.arithmetic),
                                  call.flops / matrix_rate(rates, call.arithmetic));
}

bool is_misaligned(const KernelCall& call) {
  constexpr std::int64_t kAlignment = 8;
  constexpr std::int64_t kMinSize = 256;  // a shorter side leaves the GEMM bound by memory
  const std::optional<GemmSizes> gemm = gemm_sizes(call);
  return gemm && std::ranges::any_of(std::array{gemm->n, gemm->k}, [](std::int64_t size) {
           return size > kMinSize && size % kAlignment != 0;
         });
}

/// Whatever makes a kernel so much slower than a library's is no matter of its type, and would
/// stay.
bool is_abnormally_slow(const KernelCall& call, const DeviceRates& rates) {
  constexpr double kMaxTimesUsual = 4;
  return !is_misaligned(call) &&
         call.ns > kMaxTimesUsual * modelled_ns(call, rates) + call.launches * kMatrixKernelNs;
}

/// Returns the factor on a convolution's transposes and index arithmetic in a narrower type.
double convolution_rest_ratio(const KernelCall& call, const KernelCall& changed) {
  constexpr double kLeavingFp32 = 0.5;
  constexpr double kHalvingBytes = 0.7;
  const bool is_depthwise =
      call.shapes.size() == 2 && call.shapes[1].size() > 1 && call.shapes[1][1] == 1;
  if (is_depthwise) return 1;
  if (call.arithmetic.starts_with("fp32")) return kLeavingFp32;
  if (changed.arithmetic.starts_with("fp32")) return 1 / kLeavingFp32;
  return std::pow(kHalvingBytes, std::log2(ratio(call.bytes, changed.bytes)));
}

}  // namespace

KernelCall kernel_call(const Line& line, const Roofline& roofline, const DeviceRates& rates) {
  KernelCall call{line.key, roofline.arithmetic_type(line), line.cost.flops.value_or(0),
                  line.cost.bytes.value_or(0)};
  call.ns = to_double(line.busy) / line.calls;
  double launches = 0;
  for (const Part& kernel : line.kernels) launches += kernel.calls;
  call.launches = std::max(launches / line.calls, 1.0);
  call.is_guessed = !line.cost.bytes || (is_matrix(call.category) && !line.cost.flops);
  if (!call.is_guessed) return call;
  const double working = std::max(call.ns - call.launches * kKernelNs, 0.0);
  call.bytes = working * memory_rate(rates) * kStreamingShare;
  if (is_matrix(call.category)) {
    call.bytes = working * memory_rate(rates) * kGuessedMatrixTraffic;
    call.flops = working * matrix_rate(rates, call.arithmetic) * kGuessedArithmetic;
  }
  return call;
}

double scaled_ns(const KernelCall& call, const DeviceRates& rates, const KernelCall& changed,
                 const DeviceRates& target) {
  if (call.category == Category::kGemm || call.category == Category::kAttention) {
    return call.ns * modelled_ns(changed, target) / modelled_ns(call, rates);
  }
  return summed_ns(call, rates, changed, target,
                   changed.elements / call.elements * core_ratio(rates, target));
}

std::optional<double> usual_ns(const KernelCall& call, const DeviceRates& rates) {
  if (call.is_guessed || !rates.memory()) return std::nullopt;
  if (is_matrix(call.category) && !rates.matrix(call.arithmetic)) return std::nullopt;
  return modelled_ns(call, rates);
}

std::string stored_type(const std::string& type) {
  return type == "tf32" ? "fp32" : type;
}

std::string matrix_type(const std::string& type) {
  return type == "fp32" ? std::string(kFp32MatrixPeak) : type;
}

KernelCall in_type(const KernelCall& call, const std::string& type, const DeviceRates& rates) {
  KernelCall changed = call;
  changed.dtype = stored_type(type);
  const double size = dtype_size(changed.dtype).value_or(1);
  changed.bytes *= size / dtype_size(call.dtype).value_or(size);
  if (is_matrix(call.category)) changed.arithmetic = matrix_type(type);
  if (call.category == Category::kConvolution) {
    changed.ns = summed_ns(call, rates, changed, rates, convolution_rest_ratio(call, changed));
  } else if (!is_matrix(call.category)) {
    changed.ns = summed_ns(call, rates, changed, rates, 1);
  } else if (const std::optional<double> usual = usual_ns(changed, rates);
             usual && !is_abnormally_slow(call, rates)) {
    changed.ns = *usual * (is_misaligned(call) && size < sizeof(float) ? kMisalignedSlowdown : 1);
  } else {
    changed.ns = scaled_ns(call, rates, changed, rates);
  }
  return changed;
}

}  // namespace laptime
