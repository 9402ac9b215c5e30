#include "laptime/measure/bench/ffn/exactness.h"

#include <fmt/format.h>

#include "laptime/base/check.h"
#include "laptime/measure/bench/arrays.h"

namespace laptime::bench {
namespace {

/// Counts the bf16 elements whose bits differ. So -0 differs from +0.
double count_unequal(std::string_view a, std::string_view b) {
  CHECK(a.size() == b.size());
  if (a == b) return 0;
  std::size_t count = 0;
  for (std::size_t i = 0; i < a.size(); i += 2) {
    if (a[i] != b[i] || a[i + 1] != b[i + 1]) ++count;
  }
  return static_cast<double>(count);
}

Operands run_on_one_device(Device& device, std::vector<Tensor> inputs, bool deterministic) {
  Operands operands = ffn_operands(device, std::move(inputs));
  const Kernel kernel = bind_ffn(device, {}, operands, deterministic);
  kernel.launch();
  device.synchronise();
  return operands;
}

/// Counts the outputs that change in two other batches, for which other kernels are chosen: the
/// last token alone, and all the tokens at other places in a larger batch.
double batch_mismatches(const Setting& setting, const Operands& whole, bool deterministic) {
  // Both are odd, so that the tokens do not line up with any kernel's tiles as they did before.
  constexpr std::int64_t kTokensBefore = 3;
  constexpr std::int64_t kExtraTokens = 131;
  Device& device = setting.device;
  const std::vector<Tensor>& in = whole.inputs;
  const std::int64_t tokens = in[0].rows();
  const auto differences = [&](const Tensor& batch, std::int64_t first_there,
                               std::int64_t first_here) {
    const Tensor y =
        run_on_one_device(device, {batch, in[1], in[2], in[3]}, deterministic).outputs[0];
    const std::int64_t count = tokens - first_here;
    return count_unequal(download_bytes(device, y.some_rows(first_there, count)),
                         download_bytes(device, whole.outputs[0].some_rows(first_here, count)));
  };
  const Tensor larger = random_tensor(
      device, DType::kBf16, {tokens + kExtraTokens, in[0].columns()}, {setting.seed_of(9)});
  device.copy(larger.some_rows(kTokensBefore, tokens).memory.get(), in[0].memory.get(),
              in[0].bytes());
  return differences(larger, kTokensBefore, 0) +
         differences(in[0].some_rows(tokens - 1, 1), 0, tokens - 1);
}

/// What the same path gives on one device, cut to this rank's shard.
struct OneDevice {
  OneDevice(const Setting& setting, const Ffn& ffn, bool deterministic) {
    const Operands whole = run_on_one_device(setting.device, ffn.whole_inputs, deterministic);
    for (std::size_t i = 0; i < whole.outputs.size(); ++i) {
      outputs.push_back(
          download_block(setting.device, whole.outputs[i], ffn.shard.outputs().at(i)));
    }
    batch = batch_mismatches(setting, whole, deterministic);
  }

  std::vector<std::string> outputs;
  double batch = 0;
};

class ExactnessCheck {
 public:
  ExactnessCheck(const Setting& setting, std::shared_ptr<const Ffn> ffn, bool deterministic)
      : setting_(setting),
        ffn_(std::move(ffn)),
        deterministic_(deterministic),
        one_device_(setting, *ffn_, deterministic) {
    const std::vector<Tensor>& in = ffn_->own.inputs;
    if (in.size() == kForwardInputs) return;
    inference_ = ffn_operands(setting.device, {in.begin(), in.begin() + kForwardInputs});
    infer_ = bind_ffn(setting.device, ffn_->communicators, inference_, deterministic).launch;
  }

  Check operator()(const Call& call) const {
    Device& device = setting_.device;
    call();
    const std::vector<std::string> made = download_outputs(device, ffn_->own);
    Check check = check_ffn(setting_.case_ranks, ffn_->expected, ffn_->shard, made);
    Mismatches& found = check.mismatches;
    const auto against_one_device = [&](std::size_t i) {
      return count(i, made[i], one_device_.outputs[i]);
    };
    found.output = against_one_device(0);
    found.batch = setting_.case_ranks.max(one_device_.batch);
    call();
    double repeat = 0;
    for (std::size_t i = 0; i < made.size(); ++i) {
      repeat += count(i, made[i], download_bytes(device, ffn_->own.outputs[i]));
    }
    found.repeat = repeat;
    if (infer_) {
      found.dx = against_one_device(1);
      double dw = 0;
      for (std::size_t i = 2; i < made.size(); ++i) dw += against_one_device(i);
      found.dw = dw;
      infer_();
      found.train = count(0, made[0], download_bytes(device, inference_.outputs[0]));
    }
    const double total = found.total().value_or(0);
    if (deterministic_ && check.fault.empty() && total > 0) {
      check.fault = fmt::format("{} elements differ in their bits", total);
    }
    return check;
  }

 private:
  /// Counts an output's mismatches over all ranks. An element that several ranks hold counts once.
  [[nodiscard]] double count(std::size_t output, std::string_view a, std::string_view b) const {
    const Layout& layout = ffn_->layout;
    const int token_copies = layout.sequence ? 1 : layout.tensor;
    const int copies = output < 2 ? token_copies : layout.context;  // Y and dX come first.
    return std::ceil(setting_.case_ranks.sum(count_unequal(a, b)) / copies);
  }

  const Setting& setting_;
  std::shared_ptr<const Ffn> ffn_;
  bool deterministic_;
  OneDevice one_device_;
  Operands inference_;
  Launch infer_;
};

}  // namespace

Operands ffn_operands(Device& device, std::vector<Tensor> inputs) {
  Operands operands{std::move(inputs)};
  const auto add_like = [&](std::size_t input) {
    operands.outputs.push_back(device.tensor(DType::kBf16, operands.inputs[input].shape));
  };
  add_like(0);
  if (operands.inputs.size() > kForwardInputs) {
    for (std::size_t input = 0; input < kForwardInputs; ++input) add_like(input);  // its gradient
  }
  return operands;
}

std::vector<std::string> download_outputs(Device& device, const Operands& operands) {
  std::vector<std::string> outputs;
  outputs.reserve(operands.outputs.size());
  for (const Tensor& output : operands.outputs) outputs.push_back(download_bytes(device, output));
  return outputs;
}

Candidate bind_checked_ffn(const Setting& setting, const std::shared_ptr<const Ffn>& ffn,
                           bool deterministic) {
  const std::size_t before = setting.device.used_bytes();
  Candidate candidate{.check = ExactnessCheck(setting, ffn, deterministic)};
  candidate.checking_bytes = setting.device.used_bytes() - before;
  candidate.kernel = bind_ffn(setting.device, ffn->communicators, ffn->own, deterministic);
  return candidate;
}

}  // namespace laptime::bench
