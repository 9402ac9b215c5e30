#include "laptime/explain/findings.h"

#include <fmt/format.h>

#include "laptime/analysis/replay/forecast.h"
#include "laptime/base/units.h"
#include "laptime/explain/arbiter.h"
#include "laptime/explain/fixes.h"
#include "laptime/explain/wording/finding_text.h"

namespace laptime {
namespace {

/// Predicts the step that each finding's fix would leave.
class FindingForecaster {
 public:
  explicit FindingForecaster(const RunFeatures& run)
      : run_(run), forecaster_(run.job), now_(forecaster_.step({})) {}

  void forecast(const Award& award, Finding& finding) {
    // A fix that wins less than this share of the finding's time gains nothing.
    constexpr double kMinGainShare = 0.1;
    constexpr double kMinHiddenShare = 0.1;  // of the step, to be worth saying
    Estimate step = forecaster_.estimate(fix_of(award, run_));
    Nanos time = std::min(step.time, now_);
    // Graphs, a host that runs ahead and overlap would also hide time that is other findings'.
    if (finding.kind == CauseKind::kLaunchBound || finding.kind == CauseKind::kHostSync ||
        finding.kind == CauseKind::kCommunication) {
      time = std::max(time, now_ - finding.time);
    }
    const Nanos hidden = time - step.time;
    step = {time, std::min(step.low, time), step.high + std::max(hidden, 0ns)};
    if (now_ - time < fraction_of(finding.time, kMinGainShare)) {
      finding.forecast = "Predicted to gain nothing once fixed: " + why_no_gain(finding) + ".";
    } else {
      finding.forecast = fmt::format("Predicted once fixed: {} per step, {} less.",
                                     format_time(time), format_time(now_ - time));
    }
    if (hidden > fraction_of(now_, kMinHiddenShare)) {
      finding.forecast +=
          fmt::format(" It could also hide {} of other findings' time.", format_time(hidden));
    }
    finding.predicted_step = step;
  }

 private:
  [[nodiscard]] std::string why_no_gain(const Finding& finding) {
    const bool is_of_host = finding.kind >= CauseKind::kHostSync;
    if (!limit_) limit_ = forecaster_.limit({});
    switch (*limit_) {
      case Limit::kHost: return "the host limits the step";
      case Limit::kCommunication: return "communication limits the step";
      default: break;
    }
    return is_of_host ? "without the profiler, the device does not wait for it"
                      : "the device would take as long";
  }

  const RunFeatures& run_;
  Forecaster forecaster_;
  Nanos now_;
  std::optional<Limit> limit_;  // found when first needed, since it takes several replays
};

}  // namespace

std::vector<Finding> find_findings(const Job& job, const Roofline& roofline,
                                   const Thresholds& thresholds,
                                   std::span<const RunDetector> detectors) {
  const RunFeatures run{job, roofline, thresholds};
  Stakes stakes{.is_worth_naming = [&](const Hypothesis&, Nanos worth) {
    return worth > fraction_of(job.ledger.step, thresholds.min_finding_share);
  }};
  for (const Line& line : job.ledger.lines) stakes.amounts.push_back(line.time);
  const Hypotheses hypotheses = detect(run, detectors);

  std::optional<FindingForecaster> forecaster;
  if (job.predicted_unprofiled_step) forecaster.emplace(run);
  std::vector<Finding> findings;
  std::map<std::size_t, std::pair<Nanos, std::size_t>>
      owners;  // by line: the most held, and by whom
  for (const Award& award : arbitrate(hypotheses, stakes, thresholds)) {
    for (const auto& [line, time] : award.claims) {
      owners[line] = std::max(owners[line], std::pair(time, findings.size()));
    }
    findings.push_back({describe_finding(award, run)});
    if (forecaster) forecaster->forecast(award, findings.back());
  }
  for (const auto& [line, owner] : owners) {
    findings[owner.second].lines.push_back(line_id(job.ledger.lines[line].key));
  }
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::pair(finding.predicted_step.value_or(Estimate{}).time, -finding.time);
  });
  return findings;
}

}  // namespace laptime
