#include "laptime/explain/fixes.h"

#include "laptime/analysis/predict/kernel_model.h"
#include "laptime/explain/features/lines.h"
#include "laptime/model/profile/collectives.h"

namespace laptime {
namespace {

// The error of a library's usual kernel, as a share of its time.
constexpr double kUsualKernelError = 0.2;
// Where the gain is not known, half of the time is taken to stay, though nearly all or none may.
constexpr Scale kUnknownGain{0.5, 0.45};
// A better kernel need not exist, so this much of the gain is in doubt.
constexpr double kSlowKernelDoubt = 0.5;
// What a copy from pinned memory reaches over PCIe 5 and 4, in GB/s. Devices with this much memory
// bandwidth have the former.
constexpr double kPcie5Gbps = 52;
constexpr double kPcie4Gbps = 25;
constexpr double kMinMemoryGbpsWithPcie5 = 3000;
constexpr double kPinnedError = 0.3;

class FixWriter {
 public:
  FixWriter(const Award& award, const RunFeatures& run)
      : award_(award),
        run_(run),
        pattern_(award.hypothesis->pattern),
        rates_{run.roofline.device().value_or(DeviceSpec{})} {
    if (rates_.peaks.measured) rates_.measured = rates_.peaks;
  }

  Scenario write() && {
    switch (pattern_) {
      case Pattern::kLaunchBound: fix_.uses_graphs = true; break;
      case Pattern::kHostSync: fix_.without_waits = {IdleReason::kHostSync}; break;
      case Pattern::kBlockingLaunches: fix_.without_waits = {IdleReason::kLaunchBound}; break;
      case Pattern::kStraggler: even_out_stragglers(); break;
      case Pattern::kCommunication: hide_collectives(); break;
      default: change_claimed_lines(); break;
    }
    return std::move(fix_);
  }

 private:
  /// Brings what stragglers spend on the `wanted` activities down to what other ranks do. Returns
  /// whether there were any.
  bool even_out(const std::function<bool(const LineKey&)>& wanted) {
    bool found = false;
    for (const Straggler& straggler : run_.job.cross_rank.stragglers) {
      for (const StragglerExcess& excess : straggler.instead) {
        if (!wanted(excess.line.key)) continue;
        fix_.rank_factors[{straggler.rank, excess.line.key}] =
            share(excess.usual.time, excess.line.time).value_or(1);
        found = true;
      }
    }
    return found;
  }

  void even_out_stragglers() {
    if (!even_out([](const LineKey&) { return true; })) fix_.waiting = Waiting::kForTransfer;
  }

  /// Transfers can hide only behind as much compute as there is. What other messages or links would
  /// give is as little known as a better kernel is.
  void hide_collectives() {
    double compute = 0;
    double transfers = 0;
    for (const Line& line : run_.job.ledger.lines) {
      if (tier_of(line.key.category) == Tier::kCompute) compute += to_double(line.time);
      if (is_comm_line(line) && !is_waiting(line.key)) transfers += to_double(line.busy);
    }
    const double left =
        transfers > compute ? std::min(1 - compute / transfers, kUnknownGain.factor) : 0;
    fix_.waiting = Waiting::kForTransfer;
    for (const Line& line : run_.job.ledger.lines) {
      if (is_comm_line(line)) fix_.lines[graph_key(line.key)] = {left, kUnknownGain.error};
    }
  }

  [[nodiscard]] Scale pinned(const Line& line) const {
    const bool is_new = rates_.peaks.memory_gbps >= kMinMemoryGbpsWithPcie5;
    const double time =
        line.cost.bytes.value_or(0) * line.calls / (is_new ? kPcie5Gbps : kPcie4Gbps);
    const double factor = std::min(time / to_double(line.busy), 1.0);
    return {factor, kPinnedError * factor};
  }

  /// Returns what a line of compute becomes with a library's usual kernel.
  [[nodiscard]] Scale replaced(const Line& line) const {
    if (line.calls == 0) return kUnknownGain;
    KernelCall call = kernel_call(line, run_.roofline, rates_);
    std::optional<double> time = usual_ns(call, rates_);
    if (!time) return kUnknownGain;
    if (pattern_ == Pattern::kPlainFp32) time = in_type(call, "tf32", rates_).ns;
    if (pattern_ == Pattern::kFp32Peak) time = in_type(call, "bf16", rates_).ns;
    if (pattern_ == Pattern::kUnfusedAttention && call.category == Category::kGemm) {
      call.category = Category::kAttention;
      call.shapes.clear();
      call.bytes = 0;  // the scores are never stored
      time = usual_ns(call, rates_);
    }
    const double factor = std::min(time.value_or(call.ns) / call.ns, 1.0);
    const double doubt = pattern_ == Pattern::kBelowRoofline ? kSlowKernelDoubt * (1 - factor) : 0;
    return {factor, std::max(kUsualKernelError * factor, doubt)};
  }

  /// Returns what the claimed part of a line becomes.
  [[nodiscard]] Scale mended(const Line& line) const {
    if (line.key.category == Category::kIdle || line.busy <= 0ns) return {0};
    switch (pattern_) {
      case Pattern::kPageableCopy: return pinned(line);
      case Pattern::kFp64: return kUnknownGain;
      case Pattern::kUnfusedAttention:
        return is_matrix(line.key.category) ? replaced(line) : Scale{0};
      case Pattern::kPlainFp32:
      case Pattern::kFp32Peak:
      case Pattern::kMisaligned:
      case Pattern::kBelowRoofline: return replaced(line);
      default: return {0};
    }
  }

  void change_claimed_lines() {
    fix_.pins_uploads = pattern_ == Pattern::kPageableCopy || pattern_ == Pattern::kStaging;
    for (const auto& [index, time] : award_.claims) {
      const Line& line = run_.job.ledger.lines[index];
      const auto is_this = [&](const LineKey& key) { return key == by_activity(line.key); };
      if (line.key.category == Category::kIdle && even_out(is_this)) continue;
      const double claimed = share(time, line.time).value_or(0);
      const Scale scale = mended(line);
      fix_.lines[line.key] = {1 - claimed * (1 - scale.factor), claimed * scale.error};
      const bool was_waiting =
          is_idle(line.key, IdleReason::kHostSync) || is_idle(line.key, IdleReason::kAllocator);
      if (was_waiting && !fix_.pins_uploads) {
        fix_.without_waits.insert(idle_reason(line.key).value());
      }
    }
  }

  const Award& award_;
  const RunFeatures& run_;
  Pattern pattern_;
  DeviceRates rates_;
  Scenario fix_;
};

}  // namespace

Scenario fix_of(const Award& award, const RunFeatures& run) {
  return FixWriter(award, run).write();
}

}  // namespace laptime
