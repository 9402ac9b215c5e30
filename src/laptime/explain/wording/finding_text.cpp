#include "laptime/explain/wording/finding_text.h"

#include "laptime/base/units.h"
#include "laptime/explain/amounts.h"
#include "laptime/explain/features/lines.h"
#include "laptime/explain/features/slow_shapes.h"
#include "laptime/explain/wording/patterns.h"
#include "laptime/explain/wording/phrases.h"
#include "laptime/explain/wording/stall_text.h"
#include "laptime/explain/wording/straggler_text.h"
#include "laptime/explain/wording/traffic_text.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/kernel_name.h"

namespace laptime {
namespace {

// A count per step is a mean, so one below this stands for once in each step.
constexpr double kAboutOncePerStep = 1.5;

class FindingWriter {
 public:
  FindingWriter(const Award& award, const RunFeatures& run)
      : award_(award),
        run_(run),
        job_(run.job),
        wording_(wording_of(award.hypothesis->pattern)),
        tip_(wording_.tip) {
    std::vector<Line> lines;
    for (const auto& [line, time] : award.claims) lines.push_back(job_.ledger.lines[line]);
    total_ = merged(pointers(lines));
    by_signature_ = roll_up(lines, by_signature);
  }

  Explanation write() && {
    finding_.where = where_of(total_);
    add_evidence();
    add_common_words();
    add_particulars();
    finding_.kind = wording_.kind;
    finding_.time = award_.worth;
    finding_.confidence = award_.hypothesis->strength;
    finding_.summary = fill_in(wording_.in_run, words_);
    if (finding_.advice.empty()) finding_.advice = fill_in(advice(tip_, job_), words_);
    return std::move(finding_);
  }

 private:
  [[nodiscard]] const Line& worst() const { return by_signature_.front(); }

  void add_evidence() {
    // A call with no more of some idle time than this does not explain it, so is not listed.
    constexpr double kMinIdleEvidenceShare = 0.05;
    std::vector<Evidence>& rows = finding_.evidence;
    if (worst().key.category == Category::kIdle) {
      for (const Part& part : total_.operators) {
        if (part.time <= fraction_of(total_.time, kMinIdleEvidenceShare)) break;
        rows.push_back({part.name, format_time(part.time)});
        if (part.calls > 0) {
          rows.back().figures += "  " + count_of(part.calls, "call") + " per step";
        }
      }
    }
    for (const Line& line : by_signature_) {
      if (line.key.category == Category::kIdle || rows.size() >= kMaxEvidenceRows) break;
      std::string figures = format_time(line.time);
      if (const std::string rate = rate_text(line); !rate.empty()) figures += "  " + rate;
      if (const auto used = run_.roofline.utilisation(line)) {
        figures += ", " + format_percent(used->share) + " of peak";
      }
      rows.push_back({label(line.key), figures});
    }
    if (rows.size() > kMaxEvidenceRows) rows.resize(kMaxEvidenceRows);
  }

  void add_common_words() {
    const Observation& seen = award_.hypothesis->seen;
    const std::string launches = format_number(launches_per_step(job_));
    const double loads = std::round(seen.count.b * static_cast<double>(job_.samples.size()));
    const double bytes = total_.cost.bytes.value_or(0) * total_.calls;
    words_ = {{"n", format_number(seen.count.b)},
              {"each", format_time(seen.each)},
              {"first_launches",
               loads == 1 ? "a first launch" : format_number(loads) + " first launches"},
              {"launches", launches + (launches == "1" ? " launch" : " launches")},
              {"steps", compiling_steps_text(job_)},
              {"switch", blocking_switch(job_)},
              {"matrix_calls", count_of(total_.calls, "matrix operation")},
              {"operator_calls", count_of(total_.calls, "operator")},
              {"percent", format_percent(run_.thresholds.poor_utilisation)},
              {"shapes", count_of(by_signature_.size(), "shape")},
              {"amount", bytes > 0 ? format_bytes(bytes) + " per step" : "Data"},
              {"direction", direction_text(worst().key.operation)}};
  }

  void take_over(Explanation described) {
    words_["text"] = described.summary;
    finding_.evidence = std::move(described.evidence);
    finding_.advice = std::move(described.advice);
  }

  void add_particulars() {
    switch (wording_.pattern) {
      case Pattern::kUnfusedAttention: tip_ = Tip::kUseFusedAttention; break;
      case Pattern::kMisaligned:
        words_.merge(size_words(misaligned_dimension(worst(), run_.thresholds).value_or(0),
                                alignment_of(worst().key.dtype)));
        break;
      case Pattern::kBelowRoofline:
        finding_.insert_after_first_evidence(
            {Evidence{"  kernel: " + short_kernel_name(top_part_name(worst().kernels))}});
        tip_ = kernel_tip(worst());
        break;
      case Pattern::kCopy:
      case Pattern::kPageableCopy: tip_ = copy_tip(worst().key.operation); break;
      case Pattern::kCommunication: take_over(describe_communication(job_, by_signature_)); break;
      case Pattern::kStraggler: {
        const Explanation described = describe_stragglers(job_);
        finding_.where = described.where;
        take_over(described);
        break;
      }
      case Pattern::kHostSync:
        if (total_.calls < kAboutOncePerStep) tip_ = Tip::kSyncLater;
        break;
      case Pattern::kLaunchBound: choose_launch_tip(); break;
      default: break;
    }
    if (wording_.kind == CauseKind::kHostStall) {
      // Lines that are mostly another finding's would give its place.
      const bool has_lines = is_most_of(award_.worth, total_.time);
      const StallPlace place = has_lines ? stall_place({}, total_) : StallPlace{};
      if (!has_lines) finding_ = {};
      words_["place"] = place.phrase();
      if (tip_ == Tip::kRecordStacks) tip_ = stall_tip(place, job_);
    } else if (wording_.kind == CauseKind::kContention) {
      finding_.where = {};  // slices fall anywhere
      finding_.evidence.clear();
    }
  }

  /// A run may already do what the usual advice asks.
  void choose_launch_tip() {
    const double graphs = graph_launches_per_step(job_);
    if (graphs == 0) return;
    if (!job_.framework().starts_with("XLA")) {
      tip_ = Tip::kTrimAroundGraphs;
    } else if (graphs < kAboutOncePerStep) {
      tip_ = Tip::kDoNotBlockOnProgram;
    }
  }

  const Award& award_;
  const RunFeatures& run_;
  const Job& job_;
  const Wording& wording_;
  Tip tip_;
  Line total_;
  std::vector<Line> by_signature_;  // the longest comes first; there is at least one
  Words words_;
  Explanation finding_;
};

}  // namespace

Explanation describe_finding(const Award& award, const RunFeatures& run) {
  return FindingWriter(award, run).write();
}

}  // namespace laptime
