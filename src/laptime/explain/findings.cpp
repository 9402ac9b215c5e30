#include "laptime/explain/findings.h"

#include "laptime/explain/arbiter.h"
#include "laptime/explain/wording/finding_text.h"

namespace laptime {

std::vector<Finding> find_findings(const Job& job, const Roofline& roofline,
                                   const Thresholds& thresholds,
                                   std::span<const RunDetector> detectors) {
  const RunFeatures run{job, roofline, thresholds};
  Stakes stakes{.is_worth_naming = [&](const Hypothesis&, Nanos worth) {
    return worth > fraction_of(job.ledger.step, thresholds.min_finding_share);
  }};
  for (const Line& line : job.ledger.lines) stakes.amounts.push_back(line.time);
  const Hypotheses hypotheses = detect(run, detectors);

  std::vector<Finding> findings;
  std::map<std::size_t, std::pair<Nanos, std::size_t>>
      owners;  // by line: the most held, and by whom
  for (const Award& award : arbitrate(hypotheses, stakes, thresholds)) {
    for (const auto& [line, time] : award.claims) {
      owners[line] = std::max(owners[line], std::pair(time, findings.size()));
    }
    findings.push_back({describe_finding(award, run)});
  }
  for (const auto& [line, owner] : owners) {
    findings[owner.second].lines.push_back(line_id(job.ledger.lines[line].key));
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::time);
  return findings;
}

}  // namespace laptime
