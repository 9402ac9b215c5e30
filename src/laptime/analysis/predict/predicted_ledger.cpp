// The step is handed out in turn: to compute, to what the host adds, and then to whatever else the
// device waits for. Each of those takes no more than it has become, or than is left.
#include "laptime/analysis/predict/predicted_ledger.h"

#include "laptime/base/statistics.h"

namespace laptime {
namespace {

using Times = std::map<LineKey, double>;

LineKey idle_key(IdleReason reason) {
  return {{Category::kIdle, std::string(name_of(reason))}};
}

double sum(const Times& times) {
  double total = 0;
  for (const auto& [key, time] : times) total += time;
  return total;
}

/// Gives the lines their times, or their shares of what is `left`, and reduces that.
void hand_out(const Times& times, double& left, Times& ledger) {
  const double wanted = sum(times);
  if (wanted <= 0) return;
  const double given = std::min(wanted, left);
  for (const auto& [key, time] : times) ledger[key] += time * given / wanted;
  left -= given;
}

/// Shares all of `time` among the lines, or gives it to `fallback` if they have none.
void share_out(const Times& times, double time, IdleReason fallback, Times& ledger) {
  const double whole = sum(times);
  if (whole <= 0) ledger[idle_key(fallback)] += time;
  for (const auto& [key, part] : times) ledger[key] += whole > 0 ? time * part / whole : 0;
}

/// A job's lines as they have become, by when they are handed their time.
struct Claimants {
  Times compute;
  Times pauses;
  Times gaps;
  Times exposed;  // copies and collectives, as far as they were not hidden
  Times queue;
  Times hidden;
  Times waiting;

  void add(const Line& line, const Scenario& scenario) {
    const double factor = scenario.of(line.key).factor;
    const double time = to_double(line.time) * factor;
    if (tier_of(line.key.category) == Tier::kCompute) {
      compute[line.key] = time;
    } else if (is_waiting(line.key)) {
      if (scenario.waiting == Waiting::kForAll) waiting[line.key] = to_double(line.time);
    } else if (line.key.category != Category::kIdle) {
      exposed[line.key] = time;
      hidden[line.key] = std::max(to_double(line.busy) * factor - time, 0.0);
    } else if (is_idle(line.key, IdleReason::kQueue)) {
      queue[line.key] = time;
    } else {
      (is_long_pause(line) ? pauses : gaps)[line.key] = time;
    }
  }
};

}  // namespace

std::map<LineKey, Nanos> predicted_ledger(const Job& job, const Forecaster& forecaster,
                                          const Scenario& scenario, std::span<const Line> added,
                                          Nanos step) {
  Claimants lines;
  for (const Line& line : job.ledger.lines) lines.add(line, scenario);
  for (const Line& line : added) lines.exposed[line.key] = to_double(line.time);
  Times ledger;
  double left = to_double(step);
  hand_out(lines.compute, left, ledger);

  const Nanos without_host = forecaster.step(scenario, {.host = 0});
  double of_host = std::clamp(to_double(step - without_host), 0.0, left);
  left -= of_host;
  hand_out(lines.pauses, of_host, ledger);
  share_out(lines.gaps, of_host, IdleReason::kLaunchBound, ledger);

  hand_out(lines.exposed, left, ledger);
  hand_out(lines.queue, left, ledger);
  hand_out(lines.hidden, left, ledger);
  share_out(lines.waiting, left, IdleReason::kQueue, ledger);

  std::vector<Int128> weights;
  Int128 total = 0;
  for (const auto& [key, time] : ledger) total += weights.emplace_back(to_nanos(time).count());
  for (Int128& weight : weights) weight *= step.count();
  const std::vector<Nanos> times = apportion(weights, std::max<Int128>(total, 1), step);
  std::map<LineKey, Nanos> rounded;
  for (const auto& [key, time] : ledger) rounded.emplace(key, times[rounded.size()]);
  return rounded;
}

}  // namespace laptime
