// Each rule takes some of the ledger lines that no earlier rule took. Its finding is worth their
// time, less their floor: the least that they could take once the fault is mended.
#include "laptime/explain/findings.h"

#include <fmt/format.h>

#include <functional>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/advice.h"
#include "laptime/explain/amounts.h"
#include "laptime/explain/features.h"
#include "laptime/explain/patterns.h"
#include "laptime/explain/phrases.h"
#include "laptime/explain/straggler_text.h"
#include "laptime/explain/traffic_text.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/kernel_name.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

// A finding that could win back no more of the step than this is not worth a user's time.
constexpr double kMinFindingShare = 0.01;
// Every step has a few copies, so they are a finding only from this share of it.
constexpr double kMinExposedCopyShare = 0.1;
// Shares of the roofline. The best GEMMs reach 50 to 85% of peak, by vendor.
constexpr double kPoorUtilisation = 0.25;
constexpr double kHealthyUtilisation = 0.5;
// A shorter kernel is mostly start-up, and could not reach a peak.
constexpr Nanos kMinJudgedKernel = 20us;
// A call with no more of some idle time than this does not explain it, so is not listed.
constexpr double kMinIdleEvidenceShare = 0.05;
// A count per step is a mean, so one below this stands for once in each step.
constexpr double kAboutOncePerStep = 1.5;

using LineTest = std::function<bool(const Line&)>;
/// Gives the least that a line could take, in nanoseconds per step.
using LineFloor = std::function<double(const Line&)>;

double no_floor(const Line& /*line*/) {
  return 0;
}

/// A finding that has yet to be put into words, with the lines that it took.
struct DraftFinding : Finding {
  Line total;
  std::vector<Line> by_signature;  ///< The longest comes first. There is at least one.
};

class Finder {
 public:
  Finder(const Job& job, const Roofline& roofline)
      : job_(job), roofline_(roofline), untaken_(pointers(job.ledger.lines)) {}

  std::vector<Finding> find() && {
    find_unfused_attention();
    if (!job_.host_only() && job_.framework() != kXlaOnCpu) {
      find_plain_fp32();
      find_fp64();
      find_misaligned();
    }
    find_far_below_roofline();
    find_pageable_copies();
    find_staging();
    find_exposed_copies();
    find_communication();
    find_idle_time();
    const Nanos too_small = fraction_of(job_.ledger.step, kMinFindingShare);
    std::erase_if(findings_, [&](const Finding& finding) { return finding.time <= too_small; });
    std::ranges::stable_sort(findings_, std::greater(), &Finding::time);
    return std::move(findings_);
  }

 private:
  /// The floor of a line that runs at the roofline. On an unknown device it is 0.
  [[nodiscard]] LineFloor roofline_floor() const {
    return [this](const Line& line) {
      const std::optional<Utilisation> used = roofline_.utilisation(line);
      if (!used) return 0.0;
      return std::min(used->share, 1.0) * to_double(line.time);
    };
  }

  /// Returns the least that a matrix operation's arithmetic would take in `dtype`, or 0 if unknown.
  [[nodiscard]] double arithmetic_floor(const Line& line, std::string_view dtype) const {
    const std::optional<double> peak = roofline_.peak_tflops(dtype);
    if (!peak || !line.cost.flops || !is_matrix(line.key.category)) return 0;
    return *line.cost.flops * line.calls / *peak / 1000;
  }

  [[nodiscard]] Evidence line_evidence(const Line& line) const {
    std::string figures = format_time(line.time);
    if (const std::string rate = rate_text(line); !rate.empty()) figures += "  " + rate;
    if (const auto used = roofline_.utilisation(line)) {
      figures += ", " + format_percent(used->share) + " of peak";
    }
    return {label(line.key), figures};
  }

  /// Takes the lines that are `wanted` away from later rules. Returns nothing if they have no time
  /// above their floor.
  std::optional<DraftFinding> take(CauseKind kind, const LineTest& wanted,
                                   const LineFloor& floor = no_floor) {
    DraftFinding draft;
    std::vector<Line> taken;
    std::vector<const Line*> others;
    for (const Line* line : untaken_) {
      if (!wanted(*line)) {
        others.push_back(line);
        continue;
      }
      taken.push_back(*line);
      draft.lines.push_back(line_id(line->key));
      draft.time += line->time - std::min(line->time, to_nanos(floor(*line)));
    }
    untaken_ = std::move(others);
    if (draft.time == 0ns) return std::nullopt;
    draft.kind = kind;
    draft.advice = usual_advice(kind, job_);
    draft.total = merged(pointers(taken));
    draft.by_signature = roll_up(taken, by_signature);
    draft.where = where_of(draft.total);
    for (const Line& line : draft.by_signature) {
      if (line.key.category == Category::kIdle || draft.evidence.size() == kMaxEvidenceRows) break;
      draft.evidence.push_back(line_evidence(line));
    }
    return draft;
  }

  void find_unfused_attention() {
    const ScoreMatrices scores(job_.ledger);
    auto finding = take(
        CauseKind::kAlgorithm,
        [&](const Line& line) { return is_unfused_attention(line) || scores.touched_by(line); },
        [&](const Line& line) { return arithmetic_floor(line, line.key.dtype); });
    if (!finding) return;
    finding->summary = "Unfused attention writes its whole score matrix to memory";
    finding->advice = advice(Tip::kUseFusedAttention, job_);
    findings_.push_back(*finding);
  }

  void find_plain_fp32() {
    const bool has_bf16 = roofline_.peak_tflops("bf16").has_value();
    const bool has_tf32 = roofline_.peak_tflops("tf32").has_value();
    const std::optional<DeviceSpec>& device = roofline_.device();
    if (device && !device->tflops.empty() && !has_bf16) return;  // it has nothing faster
    const auto is_plain_fp32 = [&](const Line& line) {
      return is_matrix(line.key.category) && roofline_.arithmetic_type(line) == "fp32_matrix";
    };
    const char* faster_type = has_tf32 ? "tf32" : "bf16";
    auto finding = take(CauseKind::kPrecision, is_plain_fp32,
                        [&](const Line& line) { return arithmetic_floor(line, faster_type); });
    if (!finding) return;
    const std::string operations = count_of(finding->total.calls, "matrix operation");
    if (has_bf16 && !has_tf32) {
      finding->summary = "fp32 holds " + operations + " per step to a lower peak than bf16's";
      finding->advice = "Run them in bf16.";
    } else {
      finding->summary = "fp32 keeps " + operations + " per step off the tensor cores";
      finding->advice = advice(Tip::kLeaveFp32, job_);
    }
    findings_.push_back(*finding);
  }

  void find_fp64() {
    const auto is_fp64 = [](const Line& line) { return line.key.dtype == "fp64"; };
    const auto with_half_the_bytes = [](const Line& line) { return to_double(line.time) / 2; };
    auto finding = take(CauseKind::kPrecision, is_fp64, with_half_the_bytes);
    if (!finding) return;
    finding->summary =
        "fp64 doubles the bytes of " + count_of(finding->total.calls, "operator") + " per step";
    finding->advice =
        "Use fp32 unless the precision is needed; arrays from NumPy are fp64 by default.";
    findings_.push_back(*finding);
  }

  void find_misaligned() {
    const auto is_misaligned = [&](const Line& line) {
      const std::optional<Utilisation> used = roofline_.utilisation(line);
      return misaligned_dimension(line) && (!used || used->share < kHealthyUtilisation);
    };
    auto finding = take(CauseKind::kShape, is_misaligned, roofline_floor());
    if (!finding) return;
    const Line& worst = finding->by_signature.front();
    const std::int64_t size = misaligned_dimension(worst).value_or(0);
    finding->summary = fmt::format("{} is not a multiple of {}, which rules out the fast kernels",
                                   size, alignment_of(worst.key.dtype));
    finding->advice = padding_advice(size);
    findings_.push_back(*finding);
  }

  void find_far_below_roofline() {
    const auto is_poor = [&](const Line& line) {
      const std::optional<Utilisation> used = roofline_.utilisation(line);
      return used && used->share < kPoorUtilisation &&
             to_double(line.busy) >= to_double(kMinJudgedKernel) * kernel_calls(line);
    };
    auto finding = take(CauseKind::kKernel, is_poor, roofline_floor());
    if (!finding) return;
    const Line& worst = finding->by_signature.front();
    finding->summary = fmt::format("Kernels reach under {} of the roofline at {}",
                                   format_percent(kPoorUtilisation),
                                   count_of(finding->by_signature.size(), "shape"));
    finding->insert_after_first_evidence(
        {Evidence{"  kernel: " + short_kernel_name(top_part_name(worst.kernels))}});
    finding->advice = kernel_advice(worst, job_);
    findings_.push_back(*finding);
  }

  void find_pageable_copies() {
    auto finding = take(CauseKind::kCopy, [](const Line& line) {
      return is_bulk_copy(line) && line.key.variant == "pageable";
    });
    if (!finding) return;
    const double bytes = finding->total.cost.bytes.value_or(0) * finding->total.calls;
    std::string amount = "Data";
    if (bytes > 0) amount = format_bytes(bytes) + " per step";
    finding->summary = amount + " is copied through pageable memory, " +
                       direction_text(finding->by_signature.front().key.operation);
    findings_.push_back(*finding);
  }

  void find_staging() {
    auto finding = take(CauseKind::kCopy, [](const Line& line) {
      return line.key.category == Category::kIdle && top_part_name(line.operators) == kStagingCall;
    });
    if (!finding) return;
    finding->summary = "The device waits while the host stages data for an upload";
    findings_.push_back(*finding);
  }

  void find_exposed_copies() {
    auto finding = take(CauseKind::kCopy, is_copy_line);
    if (!finding || finding->time < fraction_of(job_.ledger.step, kMinExposedCopyShare)) return;
    const std::string& operation = finding->by_signature.front().key.operation;
    finding->summary = "No compute hides this time in copies, mainly " + direction_text(operation);
    if (!is_host_transfer(operation)) finding->advice = advice(Tip::kAvoidDeviceCopies, job_);
    findings_.push_back(*finding);
  }

  /// The time that stragglers cost lies on the same lines as the rest of communication. It becomes
  /// a finding of its own, and the lines of waiting go to whichever of the two is larger.
  void find_communication() {
    const auto draft = take(CauseKind::kCommunication, is_comm_line);
    if (!draft) return;
    const Nanos straggling = std::min(draft->time, job_.cross_rank.straggling);
    Finding rest{describe_communication(job_, draft->by_signature), draft->lines};
    rest.where = draft->where;
    rest.time = draft->time - straggling;
    if (job_.cross_rank.stragglers.empty()) {
      findings_.push_back(std::move(rest));
      return;
    }
    Finding stragglers{describe_stragglers(job_)};
    stragglers.time = straggling;
    if (stragglers.time >= rest.time) {
      for (const Line& line : job_.ledger.lines) {
        if (!is_waiting(line.key)) continue;
        stragglers.lines.push_back(line_id(line.key));
        std::erase(rest.lines, stragglers.lines.back());
      }
    }
    findings_.push_back(std::move(rest));
    findings_.push_back(std::move(stragglers));
  }

  /// Returns the advice against idle time. A run may already do what the usual advice asks.
  [[nodiscard]] std::string idle_advice(CauseKind kind, const Line& idle) const {
    if (kind == CauseKind::kHostSync && idle.calls < kAboutOncePerStep) {
      return "Do not block on every step: read its results a step later, or every few steps.";
    }
    const double graphs = graph_launches_per_step(job_);
    if (kind == CauseKind::kLaunchBound && graphs != 0) {
      if (!job_.framework().starts_with("XLA")) {
        return "A graph is in use already, so cut the host's work around its replays.";
      }
      if (graphs < kAboutOncePerStep) {
        return "The step is one program already, so do not block on each step's result.";
      }
    }
    return usual_advice(kind, job_);
  }

  void find_idle(CauseKind kind, IdleReason reason, const std::string& summary) {
    auto finding = take(kind, [&](const Line& line) { return is_idle(line.key, reason); });
    if (!finding) return;
    finding->summary = summary;
    finding->advice = idle_advice(kind, finding->total);
    const Nanos too_small = fraction_of(finding->total.time, kMinIdleEvidenceShare);
    for (const Part& part : finding->total.operators) {
      if (finding->evidence.size() == kMaxEvidenceRows || part.time <= too_small) break;
      std::string figures = format_time(part.time);
      if (part.calls > 0) figures += "  " + count_of(part.calls, "call") + " per step";
      finding->evidence.push_back({part.name, figures});
    }
    findings_.push_back(*finding);
  }

  void find_idle_time() {
    const std::string launches = format_number(launches_per_step(job_));
    find_idle(CauseKind::kHostSync, IdleReason::kHostSync,
              "The host blocks on the device, and then has to refill its queue");
    find_idle(CauseKind::kHostStall, IdleReason::kHostStall,
              "The device waits while the host launches nothing");
    find_idle(CauseKind::kLaunchBound, IdleReason::kLaunchBound,
              fmt::format("The host cannot keep ahead of the device, at {} {} per step", launches,
                          launches == "1" ? "launch" : "launches"));
    find_idle(CauseKind::kAllocator, IdleReason::kAllocator,
              "The device waits while memory is allocated and freed in steady steps");
    find_idle(CauseKind::kCompile, IdleReason::kCompile,
              "The host compiles or loads kernels in " + compiling_steps_text(job_));
  }

  const Job& job_;
  const Roofline& roofline_;
  std::vector<const Line*> untaken_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> find_findings(const Job& job, const Roofline& roofline) {
  return Finder(job, roofline).find();
}

}  // namespace laptime
