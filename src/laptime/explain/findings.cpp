#include "laptime/explain/findings.h"

#include <fmt/format.h>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/explain/advice.h"
#include "laptime/explain/features.h"
#include "laptime/explain/patterns.h"
#include "laptime/explain/straggler_facts.h"
#include "laptime/explain/traffic_facts.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/kernel_name.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

constexpr int kSmallestFraction = 100;  // of the step
constexpr int kCopiesFraction = 10;
constexpr std::size_t kMostEvidence = 8;
// The best GEMMs reach 50 to 85% of peak, by vendor.
constexpr double kPoorShare = 0.25;
constexpr double kHealthyShare = 0.5;
// A shorter kernel is mostly start-up, and could not reach a peak.
constexpr Nanos kShortestJudged = 20us;

/// The lines that a rule took.
struct Taken {
  Line total;
  std::vector<Line> by_signature;
};

class Finder {
 public:
  Finder(const Job& job, const Roofline& roofline)
      : job_(job), roofline_(roofline), open_(pointers(job.ledger.lines)) {}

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
    std::erase_if(findings_, [&](const Finding& finding) {
      return finding.time <= job_.ledger.step / kSmallestFraction;
    });
    std::ranges::stable_sort(findings_, std::greater(), &Finding::time);
    return std::move(findings_);
  }

 private:
  /// The least that a line could take; nothing, as far as is known, on an unknown device.
  [[nodiscard]] double floor_of(const Line& line) const {
    const auto used = roofline_.utilisation(line);
    return used ? std::min(used->share, 1.0) * to_double(line.time) : 0;
  }

  /// The least that a matrix operation's arithmetic would take in `dtype`.
  [[nodiscard]] double arithmetic_floor(const Line& line, std::string_view dtype) const {
    const auto peak = roofline_.peak_tflops(dtype);
    const bool known = peak && line.cost.flops && is_matrix(line.key.category);
    return known ? *line.cost.flops * line.calls / *peak / 1000 : 0;
  }

  [[nodiscard]] Evidence evidence(const Line& line) const {
    std::string figures = format_time(line.time);
    if (const std::string rate = rate_text(line); !rate.empty()) figures += "  " + rate;
    if (const auto used = roofline_.utilisation(line)) {
      figures += ", " + format_percent(used->share) + " of peak";
    }
    return {label(line.key), figures};
  }

  /// Makes a finding of the open lines that are `wanted`, for `describe` to put into words.
  void add(CauseKind kind, auto&& wanted, auto&& floor, auto&& describe) {
    Finding finding{{.kind = kind, .advice = usual_advice(kind, job_)}};
    std::vector<Line> lines;
    std::erase_if(open_, [&](const Line* line) {
      if (!wanted(*line)) return false;
      lines.push_back(*line);
      finding.lines.push_back(line_id(line->key));
      finding.time += line->time - std::min(line->time, to_nanos(floor(*line)));
      return true;
    });
    if (finding.time == 0ns) return;
    const Taken taken{merged(pointers(lines)), roll_up(lines, by_signature)};
    finding.where = where_of(taken.total);
    for (const Line& line : taken.by_signature) {
      if (line.key.category == Category::kIdle || finding.evidence.size() == kMostEvidence) break;
      finding.evidence.push_back(evidence(line));
    }
    describe(finding, taken);
    findings_.push_back(std::move(finding));
  }

  static double nothing(const Line& /*line*/) { return 0; }

  void find_unfused_attention() {
    const ScoreMatrices scores(job_.ledger);
    const auto unfused = [&](const Line& line) {
      return is_unfused_attention(line) || scores.touched_by(line);
    };
    add(
        CauseKind::kAlgorithm, unfused,
        [&](const Line& line) { return arithmetic_floor(line, line.key.dtype); },
        [&](Finding& finding, const Taken&) {
          finding.summary = "Unfused attention writes its whole score matrix to memory";
          finding.advice = advice(Tip::kUseFusedAttention, job_);
        });
  }

  void find_plain_fp32() {
    const std::optional<DeviceSpec>& device = roofline_.device();
    if (device && !device->tflops.empty() && !roofline_.peak_tflops("bf16")) return;
    const auto plain = [&](const Line& line) {
      return is_matrix(line.key.category) && roofline_.arithmetic_type(line) == "fp32_matrix";
    };
    add(
        CauseKind::kPrecision, plain,
        [&](const Line& line) {
          return arithmetic_floor(line, roofline_.peak_tflops("tf32") ? "tf32" : "bf16");
        },
        [&](Finding& finding, const Taken& taken) {
          const std::string operations = count_of(taken.total.calls, "matrix operation");
          if (roofline_.peak_tflops("bf16") && !roofline_.peak_tflops("tf32")) {
            finding.summary = "fp32 holds " + operations + " per step to a lower peak than bf16's";
            finding.advice = "Run them in bf16.";
            return;
          }
          finding.summary = "fp32 keeps " + operations + " per step off the tensor cores";
          finding.advice = advice(Tip::kLeaveFp32, job_);
        });
  }

  void find_fp64() {
    add(
        CauseKind::kPrecision, [](const Line& line) { return line.key.dtype == "fp64"; },
        [](const Line& line) { return to_double(line.time) / 2; },
        [](Finding& finding, const Taken& taken) {
          finding.summary =
              "fp64 doubles the bytes of " + count_of(taken.total.calls, "operator") + " per step";
          finding.advice =
              "Use fp32 unless the precision is needed; arrays from NumPy are fp64 by default.";
        });
  }

  void find_misaligned() {
    const auto misaligned = [&](const Line& line) {
      const auto used = roofline_.utilisation(line);
      return misaligned_dimension(line) && (!used || used->share < kHealthyShare);
    };
    add(
        CauseKind::kShape, misaligned, [&](const Line& line) { return floor_of(line); },
        [](Finding& finding, const Taken& taken) {
          const Line& worst = taken.by_signature.front();
          const std::int64_t size = misaligned_dimension(worst).value_or(0);
          finding.summary =
              fmt::format("{} is not a multiple of {}, which rules out the fast kernels", size,
                          alignment_of(worst.key.dtype));
          finding.advice = padding_advice(size);
        });
  }

  void find_far_below_roofline() {
    const auto poor = [&](const Line& line) {
      const auto used = roofline_.utilisation(line);
      return used && used->share < kPoorShare &&
             to_double(line.busy) >= to_double(kShortestJudged) * kernel_calls(line);
    };
    add(
        CauseKind::kKernel, poor, [&](const Line& line) { return floor_of(line); },
        [&](Finding& finding, const Taken& taken) {
          finding.summary =
              fmt::format("Kernels reach under {} of the roofline at {}",
                          format_percent(kPoorShare), count_of(taken.by_signature.size(), "shape"));
          finding.evidence.insert(
              finding.evidence.begin() + 1,
              {"  kernel: " + short_kernel_name(heaviest(taken.by_signature[0].kernels))});
          finding.advice = kernel_advice(taken.by_signature[0], job_);
        });
  }

  void find_pageable_copies() {
    add(
        CauseKind::kCopy,
        [](const Line& line) { return is_bulk_copy(line) && line.key.variant == "pageable"; },
        nothing,
        [](Finding& finding, const Taken& taken) {
          const double bytes = taken.total.cost.bytes.value_or(0) * taken.total.calls;
          finding.summary = (bytes > 0 ? format_bytes(bytes) + " per step is" : "Data is") +
                            " copied through pageable memory, " +
                            direction_text(taken.by_signature[0].key.operation);
        });
  }

  void find_staging() {
    add(
        CauseKind::kCopy,
        [](const Line& line) {
          return line.key.category == Category::kIdle && heaviest(line.operators) == kStagingCall;
        },
        nothing,
        [](Finding& finding, const Taken&) {
          finding.summary = "The device waits while the host stages data for an upload";
        });
  }

  /// Every step has a few, which are not worth a word.
  void find_exposed_copies() {
    const auto is_copy = [](const Line& line) { return line.key.category == Category::kCopy; };
    Nanos exposed{};
    for (const Line* line : open_) exposed += is_copy(*line) ? line->time : 0ns;
    if (exposed < job_.ledger.step / kCopiesFraction) return;
    add(CauseKind::kCopy, is_copy, nothing, [&](Finding& finding, const Taken& taken) {
      const std::string& operation = taken.by_signature[0].key.operation;
      finding.summary = "No compute hides this time in copies, mainly " + direction_text(operation);
      if (operation != "memcpy_h2d" && operation != "memcpy_d2h") {
        finding.advice = advice(Tip::kAvoidDeviceCopies, job_);
      }
    });
  }

  /// Stragglers' time lies on the same lines as the rest of communication, and is set apart.
  void find_communication() {
    Finding stragglers;
    add(
        CauseKind::kCommunication,
        [](const Line& line) { return line.key.category == Category::kComm; }, nothing,
        [&](Finding& finding, const Taken& taken) {
          const Nanos all = finding.time;
          static_cast<Explanation&>(finding) = describe_communication(job_, taken.by_signature);
          finding.where = where_of(taken.total);
          finding.time = all - std::min(all, job_.cross_rank.straggling);
          if (job_.cross_rank.stragglers.empty()) return;
          stragglers = {describe_stragglers(job_)};
          stragglers.time = all - finding.time;
          for (const Line& line : job_.ledger.lines) {
            if (!is_waiting(line.key) || stragglers.time < finding.time) continue;
            std::erase(finding.lines, stragglers.lines.emplace_back(line_id(line.key)));
          }
        });
    if (stragglers.time > 0ns) findings_.push_back(std::move(stragglers));
  }

  /// For a run that does what the usual advice asks; otherwise null.
  [[nodiscard]] const char* advice_beyond_usual(CauseKind kind, const Line& idle) const {
    constexpr double kAboutOnce = 1.5;
    if (kind == CauseKind::kHostSync && idle.calls < kAboutOnce) {
      return "Do not block on every step: read its results a step later, or every few steps.";
    }
    const double graphs = mean_over_ranks(job_, &RankProfile::graph_launches);
    if (kind != CauseKind::kLaunchBound || graphs == 0) return nullptr;
    if (!job_.framework().starts_with("XLA")) {
      return "A graph is in use already, so cut the host's work around its replays.";
    }
    return graphs < kAboutOnce
               ? "The step is one program already, so do not block on each step's result."
               : nullptr;
  }

  void add_idle(CauseKind kind, IdleReason reason, const std::string& summary) {
    add(
        kind, [&](const Line& line) { return is_idle(line.key, reason); }, nothing,
        [&](Finding& finding, const Taken& taken) {
          finding.summary = summary;
          if (const char* other = advice_beyond_usual(kind, taken.total)) finding.advice = other;
          for (const Part& part : taken.total.operators) {
            if (finding.evidence.size() == kMostEvidence || part.time <= taken.total.time / 20) {
              break;
            }
            finding.evidence.push_back(
                {part.name,
                 format_time(part.time) +
                     (part.calls > 0 ? "  " + count_of(part.calls, "call") + " per step" : "")});
          }
        });
  }

  void find_idle_time() {
    const double launches = mean_over_ranks(job_, &RankProfile::launches);
    add_idle(CauseKind::kHostSync, IdleReason::kHostSync,
             "The host blocks on the device, and then has to refill its queue");
    add_idle(CauseKind::kHostStall, IdleReason::kHostStall,
             "The device waits while the host launches nothing");
    add_idle(CauseKind::kLaunchBound, IdleReason::kLaunchBound,
             "The host cannot keep ahead of the device, at " + format_number(launches) +
                 (format_number(launches) == "1" ? " launch per step" : " launches per step"));
    add_idle(CauseKind::kAllocator, IdleReason::kAllocator,
             "The device waits while memory is allocated and freed in steady steps");
    add_idle(CauseKind::kCompile, IdleReason::kCompile,
             "The host compiles or loads kernels in " + compiling_steps(job_));
  }

  const Job& job_;
  const Roofline& roofline_;
  std::vector<const Line*> open_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> find_findings(const Job& job, const Roofline& roofline) {
  return Finder(job, roofline).find();
}

}  // namespace laptime
