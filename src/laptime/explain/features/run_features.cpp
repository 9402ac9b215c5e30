#include "laptime/explain/features/run_features.h"

#include "laptime/explain/amounts.h"

namespace laptime {

Claims RunFeatures::claim(const LineTest& wanted, const LineFloor& floor) const {
  Claims claims;
  for (std::size_t i = 0; i < job.ledger.lines.size(); ++i) {
    const Line& line = job.ledger.lines[i];
    if (wanted(line)) claims.push_back({i, line.time, floor ? to_nanos(floor(line)) : 0ns});
  }
  return claims;
}

Claims RunFeatures::claim(Sign sign) const {
  Claims claims =
      claim([&](const Line& line) { return laptime::with_sign(line, sign).time > 0ns; });
  for (Claim& one : claims) {
    const Nanos marked = laptime::with_sign(job.ledger.lines[one.line], sign).time;
    // What is left of a line of stalls is their edges.
    const bool is_idle = job.ledger.lines[one.line].key.category == Category::kIdle;
    if (!is_idle || !is_near(marked, one.time, thresholds.max_side_effect_share)) one.time = marked;
  }
  return claims;
}

Tally RunFeatures::with_sign(Sign sign) const {
  Tally all;
  for (const Line& line : job.ledger.lines) all += laptime::with_sign(line, sign);
  return all;
}

double RunFeatures::roofline_floor(const Line& line) const {
  const std::optional<Utilisation> used = roofline.utilisation(line);
  if (!used) return 0;
  return std::min(used->share, 1.0) * to_double(line.time);
}

double RunFeatures::arithmetic_floor(const Line& line, std::string_view dtype) const {
  const std::optional<double> peak = roofline.peak_tflops(dtype);
  if (!peak || !line.cost.flops || !is_matrix(line.key.category)) return 0;
  return *line.cost.flops * line.calls / *peak / 1000;
}

}  // namespace laptime
