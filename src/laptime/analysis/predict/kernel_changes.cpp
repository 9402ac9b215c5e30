#include "laptime/analysis/predict/kernel_changes.h"

#include <fmt/format.h>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/model/profile/module_path.h"
#include "laptime/model/trace/dtype.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

// The errors of a line's time, as shares of its change where the same kernels run, and of its new
// time where others do. A line without a cost has twice these.
constexpr double kResizeError = 0.1;
constexpr double kSameKernelsError = 0.25;
constexpr double kTypeError = 0.12;
constexpr double kOtherKernelsError = 0.35;
constexpr double kOtherClockError = 0.02;
// Hosts of one generation differ by this much in speed.
constexpr double kOtherHostError = 0.35;
// A kernel in a graph has no gaps to cool down in, but starts sooner.
constexpr double kGraphKernelError = 0.05;

double doubt(const KernelCall& call) {
  return call.is_guessed ? 2 : 1;
}

/// Returns the factor on a line of copies, each of which moves `bytes` times as much.
double copy_factor(const Line& line, double bytes) {
  constexpr double kSmallestCopyNs = 2000;
  if (line.busy <= 0ns) return 1;
  const double fixed = std::min(kSmallestCopyNs * line.calls / to_double(line.busy), 1.0);
  return fixed + (1 - fixed) * bytes;
}

/// Devices of one architecture run the same kernels.
bool has_same_kernels(const DeviceSpec& one, const DeviceSpec& other) {
  constexpr double kTolerance = 0.02;
  const auto balance = [](const DeviceSpec& spec) {
    return spec.peak("bf16").value_or(0) / spec.peak("fp32").value_or(1);
  };
  return one.is_amd() == other.is_amd() &&
         std::abs(balance(one) - balance(other)) <= kTolerance * balance(one);
}

void require_types(const Draft& draft, const DeviceRates& target) {
  constexpr double kMaxShare = 0.02;  // of the step
  if (!target.memory()) throw Error(target.name() + ": its memory_gbps is not known");
  for (const DraftLine& line : draft.lines) {
    if (!line.call || !is_matrix(line.call->category)) continue;
    const std::string& type = line.call->arithmetic;
    if (type.empty() || type == "tf32" ||
        line.busy() < kMaxShare * to_double(draft.job.ledger.step)) {
      continue;
    }
    for (const DeviceRates* rates : {&draft.rates, &target}) {
      if (rates->matrix(type)) continue;
      throw Error(fmt::format("{} has no known peak in {}; give one with --device-spec",
                              rates->name(), type == kFp32MatrixPeak ? "fp32" : type));
    }
  }
}

/// Returns a GEMM in fp8, which first has to scale and cast its inputs.
KernelCall in_fp8(const KernelCall& call, const DeviceRates& rates) {
  const GemmSizes gemm = gemm_sizes(call).value();
  KernelCall changed = in_type(call, "fp8_e4m3", rates);
  const double inputs =
      static_cast<double>(gemm.k) * (static_cast<double>(gemm.m) + static_cast<double>(gemm.n));
  // They are read once for their largest value, and again to be cast.
  changed.ns += inputs * (2 * dtype_size(call.dtype).value_or(2) + 1) / rates.memory().value();
  return changed;
}

/// Returns nothing if the call stays as it is. `main` is the type that most of the changed matrix
/// work had.
std::optional<KernelCall> retyped(KernelCall call, const std::string& type, const std::string& main,
                                  const DeviceRates& rates) {
  if (type == "fp8") {
    const std::optional<GemmSizes> gemm = gemm_sizes(call);
    if (!gemm || gemm->batch != 1 || dtype_size(call.dtype) <= 1) return std::nullopt;
    return in_fp8(call, rates);
  }
  if (call.dtype.empty()) call.dtype = main;
  if (!is_floating_point(call.dtype) || dtype_size(call.dtype) <= 1) return std::nullopt;
  if (is_matrix(call.category)) {
    if (rates.matrix(call.arithmetic) == rates.matrix(matrix_type(type))) return std::nullopt;
  } else if (call.variant.starts_with("from ") && is_floating_point(call.variant.substr(5)) &&
             type != "tf32") {
    call.ns = 0;  // a cast between types that become one
    return call;
  } else if (dtype_size(call.dtype) == dtype_size(stored_type(type))) {
    return std::nullopt;
  }
  return in_type(call, type, rates);
}

std::string type_assumption(const std::string& type) {
  if (type == "tf32") return "Tensors are in fp32, and are multiplied in TF32.";
  if (type == "fp32") return "All tensors are in fp32, and are multiplied without TF32.";
  if (type == "fp8") {
    return "GEMMs with weights run in fp8, each after scaling and casting its inputs; all else "
           "stays.";
  }
  return fmt::format(
      "Weights, activations, gradients and the optimizer's state are all in {}, with no casts; "
      "autocast keeps some in fp32.",
      type);
}

double share_in(const std::vector<Part>& parts, const Line& line, const auto& matches) {
  Nanos busy{};
  for (const Part& part : parts) {
    if (matches(lower_case(part.name))) busy += part.busy;
  }
  return std::min(share(busy, line.busy).value_or(0), 1.0);
}

/// Returns the share of a line that goes by a name, in lower case, as a whole word.
double share_named(const Line& line, const std::string& name) {
  const LineKey& key = line.key;
  const auto is_name = [&](const std::string& text) { return is_named(lower_case(text), name); };
  if (name_of(key.category) == name || name_of(key.phase) == name || is_name(key.operation) ||
      is_name(line_id(key)) || std::ranges::any_of(key.scope, is_name)) {
    return 1;
  }
  if (key.category == Category::kIdle) return 0;
  const auto is_in_module = [&](const std::string& place) {
    return contains("/" + place + "/", "/" + name + "/");
  };
  return std::max(share_in(line.operators, line, is_name),
                  share_in(line.places, line, is_in_module));
}

}  // namespace

void resize(Draft& draft, const SizeFactors& factors) {
  draft.factors = factors;
  draft.scenario.host_factor *= factors.micro_batches;
  for (DraftLine& line : draft.lines) {
    const LineKey& key = line.traced->key;
    if (line.call) {
      KernelCall changed = draft.sizes.resized(key, *line.call, factors.tokens, factors.weights);
      changed.ns = scaled_ns(*line.call, draft.rates, changed, draft.rates);
      const double error = kResizeError * doubt(changed) *
                           std::min(std::abs(changed.ns - line.call->ns), changed.ns);
      line.replace(std::move(changed), error);
    } else if (key.category == Category::kCopy) {
      const double bytes = is_host_transfer(key.operation) ? factors.tokens : factors.activations();
      line.multiply(copy_factor(*line.traced, bytes), 0);
    } else {
      continue;
    }
    line.multiply(key.phase == Phase::kOptimiser ? factors.shard : factors.micro_batches, 0);
  }
}

void change_device(Draft& draft, DeviceRates target) {
  draft.require_rates("--device");
  draft.require_shapes("--device");
  require_types(draft, target);
  if (draft.rates.peaks.name.starts_with("TPU") != target.name().starts_with("TPU")) {
    throw Error(draft.job.name +
                ": a TPU's work says too little of a GPU's, and a GPU's of a TPU's; trace a device "
                "of the same kind");
  }
  const bool is_alike = has_same_kernels(draft.rates.peaks, target.peaks);
  for (DraftLine& line : draft.lines) {
    if (line.call) {
      KernelCall changed = *line.call;
      changed.ns = scaled_ns(*line.call, draft.rates, changed, target);
      const double change = doubt(changed) * std::abs(changed.ns - line.call->ns);
      const double error = is_alike ? kSameKernelsError * change + kOtherClockError * changed.ns
                                    : kOtherKernelsError * changed.ns;
      line.replace(std::move(changed), error);
    } else if (line.traced->key.operation == "memcpy_d2d") {
      line.multiply(
          copy_factor(*line.traced, draft.rates.memory().value() / target.memory().value()), 0);
    }
  }
  draft.scenario.host_error = kOtherHostError;
  draft.assumptions.push_back(
      fmt::format("Each kernel is as efficient on the {} as on the {}, against {}{}. The host is "
                  "as fast as this one.",
                  target.name(), draft.rates.name(),
                  target.measured ? "the rates that `laptime bench` measured there"
                                  : "the rates that such devices reach",
                  is_alike ? "" : ", though other kernels will run"));
  draft.rates = std::move(target);
}

void change_type(Draft& draft, const std::string& type) {
  draft.require_rates("--dtype");
  draft.require_shapes("--dtype");
  if (!draft.rates.matrix(type)) {
    throw Error(fmt::format("{} has no known peak in {}", draft.rates.name(), type));
  }
  std::map<std::string, double> times;
  for (const DraftLine& line : draft.lines) {
    if (line.call && is_matrix(line.call->category)) times[line.call->dtype] += line.busy();
  }
  const auto longest = std::ranges::max_element(times, {}, [](auto& one) { return one.second; });
  const std::string main = longest == times.end() ? "" : longest->first;
  bool changes_matrices = times.empty();
  for (DraftLine& line : draft.lines) {
    if (!line.call) continue;
    if (std::optional<KernelCall> changed = retyped(*line.call, type, main, draft.rates)) {
      changes_matrices = changes_matrices || is_matrix(changed->category);
      // Libraries have quite other kernels for these in each type.
      const bool is_unlike = type == "fp8" || type == "tf32" ||
                             changed->category == Category::kConvolution ||
                             changed->category == Category::kNorm;
      const double error =
          (is_unlike ? kOtherKernelsError : kTypeError) * doubt(*changed) * changed->ns;
      line.replace(std::move(*changed), error);
    }
  }
  if (!changes_matrices) {
    throw Error(fmt::format("{}: its matrix work is in {}, so --dtype {} would change nothing",
                            draft.job.name, main, type));
  }
  if (type != "fp8") {
    const double size = dtype_size(type).value_or(sizeof(float));
    draft.factors.element = size / dtype_size(main).value_or(size);
  }
  draft.assumptions.push_back(type_assumption(type));
}

void speed_up(Draft& draft, const SpeedUp& change) {
  const std::string name = lower_case(change.name);
  const auto factor_at = [&](double share) { return 1 - share + share / change.factor; };
  if (name == "host") {
    draft.scenario.host_factor /= change.factor;
    draft.assumptions.push_back(
        fmt::format("The host launches {:g} times as fast; its long stalls stay.", change.factor));
    return;
  }
  constexpr std::size_t kMinKernelPart = 3;
  const auto in_kernel_name = [&](const Line& line, const std::string& part) {
    if (part.size() < kMinKernelPart) return 0.0;
    return share_in(line.kernels, line,
                    [&](const std::string& kernel) { return contains(kernel, part); });
  };
  // A part of a kernel's name could match much else, so it is tried last.
  using Matcher = std::function<double(const Line&, const std::string&)>;
  const std::array<std::pair<Matcher, const char*>, 2> ways{
      {{share_named, "What is called"}, {in_kernel_name, "Each kernel whose name has"}}};
  for (const auto& [share_of, subject] : ways) {
    std::optional<double> time;
    for (DraftLine& line : draft.lines) {
      const double share = share_of(*line.traced, name);
      if (share == 0) continue;
      time = time.value_or(0) + share * to_double(line.traced->time);
      line.multiply(factor_at(share), 0);
    }
    if (!time) continue;
    draft.assumptions.push_back(
        fmt::format("{} '{}' runs {:g} times as fast. That is {} of the traced step.", subject,
                    change.name, change.factor, format_time(to_nanos(*time))));
    return;
  }
  throw Error(
      fmt::format("{}: has nothing called '{}'; --speed-up takes host, or a category, phase, "
                  "operator, annotation, "
                  "module or part of a kernel's name that `laptime analyze` shows",
                  draft.job.name, change.name));
}

void use_graphs(Draft& draft) {
  if (draft.job.framework() == kXlaOnTpu) {
    throw Error(draft.job.name + ": a TPU runs whole programs already, and has no graphs");
  }
  if (!has_host_calls(draft.job)) {
    throw Error(draft.job.name +
                ": --graphs needs the host's launches; record the CPU's activity too");
  }
  draft.scenario.uses_graphs = true;
  for (DraftLine& line : draft.lines) {
    if (line.call) line.multiply(1, kGraphKernelError);
  }
  draft.assumptions.emplace_back(
      "The whole step is one graph of the same kernels, so its shapes are fixed and it reads no "
      "value on the way. The host's long stalls stay.");
}

}  // namespace laptime
