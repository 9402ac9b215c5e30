#include "laptime/analysis/verdict/step_parts.h"

#include <cmath>

#include "laptime/analysis/verdict/kind_verdict.h"
#include "laptime/base/statistics.h"
#include "laptime/model/profile/breakdown.h"
#include "laptime/model/profile/collectives.h"
#include "laptime/model/profile/signs.h"

namespace laptime {
namespace {

// Counts of launches are means, and libraries vary theirs a little.
constexpr double kSameLaunchesTolerance = 0.01;
// So many more launches surely slow a host that limits the step.
constexpr double kMinMoreLaunches = 0.1;
// The share of the gaps by which the host's measured speed may mispredict them.
constexpr double kHostFactorError = 0.15;
constexpr double kHostFactorErrorInNoise = 0.3;
// A profiler at most doubles the host's time. So a device that is busy for this share of a profiled
// step may well limit the real one.
constexpr double kMinBusyShare = 0.5;

// With this share of a step in gaps, the host sets its pace.
constexpr double kMinGapsShare = 0.2;

double& part_of_step(const Line& line, double steps, StepParts& parts) {
  if (line.key.category != Category::kIdle) return is_waiting(line.key) ? parts.gaps : parts.busy;
  const std::optional<IdleReason> reason = idle_reason(line.key);
  if (reason == IdleReason::kLaunchBound || reason == IdleReason::kHostSync ||
      reason == IdleReason::kQueue) {
    return parts.gaps;
  }
  if (reason != IdleReason::kHostStall) return parts.pauses;
  if (!has_long_stalls(line)) return parts.gaps;
  return std::round(line.calls * steps) >= 2 ? parts.stalls : parts.pauses;
}

std::map<std::string, Nanos> fixed_costs(const Job& job) {
  std::map<std::string, std::vector<double>> by_rank;
  for (const RankProfile& rank : job.profile.ranks) {
    for (const auto& [name, cost] : rank.host.fixed_costs) by_rank[name].push_back(to_double(cost));
  }
  std::map<std::string, Nanos> costs;
  for (const auto& [name, all] : by_rank) costs[name] = to_nanos(mean(all).value_or(0));
  return costs;
}

std::optional<double> cost_ratio(const std::map<std::string, Nanos>& a,
                                 const std::map<std::string, Nanos>& b) {
  std::vector<double> logarithms;
  for (const auto& [name, in_a] : a) {
    const auto in_b = b.find(name);
    if (in_b == b.end() || in_a == 0ns || in_b->second == 0ns) continue;
    logarithms.push_back(std::log(to_double(in_b->second)) - std::log(to_double(in_a)));
  }
  const std::optional<double> logarithm = mean(logarithms);
  if (!logarithm) return std::nullopt;
  return std::exp(*logarithm);
}

/// Returns how much longer B computes on the lines that run the same kernels as A's, on the same
/// grids.
double change_in_same_kernels(const Ledger& a, const Ledger& b) {
  std::map<LineKey, const Line*> in_a;
  for (const Line& line : a.lines) {
    if (tier_of(line.key.category) == Tier::kCompute && !line.kernels.empty()) {
      in_a[line.key] = &line;
    }
  }
  double change = 0;
  for (const Line& line : b.lines) {
    const auto found = in_a.find(line.key);
    if (found == in_a.end() || line.kernels.empty()) continue;
    const Line& twin = *found->second;
    if (twin.calls == line.calls && twin.blocks == line.blocks &&
        twin.kernels[0].name == line.kernels[0].name) {
      change += to_double(line.time - twin.time);
    }
  }
  return change;
}

/// Returns the change in work that a change in the device's speed cancels, if one does.
std::optional<Nanos> work_hidden_by_speed(const StepParts& a, const StepParts& b,
                                          double threshold) {
  if (a.machine != b.machine) return std::nullopt;
  const double in_speed = change_in_same_kernels(*a.ledger, *b.ledger);
  const double in_work = b.busy - a.busy - in_speed;
  if (std::min(std::abs(in_speed), std::abs(in_work)) <= threshold || in_speed * in_work > 0) {
    return std::nullopt;
  }
  return to_nanos(in_work);
}

class PartsJudge {
 public:
  /// The change from `faster` to `slower` is not below zero.
  PartsJudge(const StepParts& faster, const StepParts& slower, double threshold)
      : faster_(faster), slower_(slower), threshold_(threshold) {
    if (faster.machine == slower.machine) {
      factor_ = cost_ratio(faster.fixed_costs, slower.fixed_costs);
    }
  }

  /// Returns whether the slower run surely has more to do.
  [[nodiscard]] bool has_more_to_do() const {
    const bool launches_more = slower_.launches > (1 + kMinMoreLaunches) * faster_.launches &&
                               slower_.gaps - faster_.gaps > threshold_;
    const bool has_new_stalls =
        slower_.stalls > threshold_ && faster_.stalls + faster_.pauses < threshold_;
    // Added kernels leave no doubt of the sign, so they need only be half of a change.
    const bool has_added_work = !has_same_launches() && slower_.launches > faster_.launches &&
                                works_longer(slower_, faster_, threshold_ / 2);
    return works_longer(slower_, faster_, threshold_) || has_added_work || launches_more ||
           has_new_stalls;
  }

  static bool works_longer(const StepParts& one, const StepParts& other, double by) {
    // Steps' busy times vary with their waiting too, but more collectives are no noise.
    const bool sends_more = one.collectives > (1 + kMinMoreLaunches) * other.collectives;
    const double error =
        sends_more ? 0 : std::hypot(one.busy_error.value_or(0), other.busy_error.value_or(0));
    return one.busy - other.busy > by + kSureErrors * error;
  }

  /// Returns whether `one`'s device works longer in time that `other`'s waits for launches.
  [[nodiscard]] bool hides_work(const StepParts& one, const StepParts& other) const {
    return works_longer(one, other, threshold_) &&
           one.step - one.idle >= kMinBusyShare * one.step &&
           other.gaps - one.gaps > std::max((one.busy - other.busy) / 2, other.step - one.step);
  }

  /// Returns whether the slower run may be the faster without the profiler, which makes much of its
  /// gaps.
  [[nodiscard]] bool may_win_unprofiled() const {
    const double in_stalls = slower_.stalls + slower_.pauses;
    const double at_best =
        std::max(slower_.busy, kMinBusyShare * (slower_.step - in_stalls)) + in_stalls;
    return at_best < faster_.step - faster_.idle;
  }

  [[nodiscard]] bool has_same_launches() const {
    return std::abs(slower_.launches - faster_.launches) <=
           kSameLaunchesTolerance * faster_.launches;
  }

  /// Returns whether the hosts were given the same to do.
  [[nodiscard]] bool is_same_program() const {
    return has_same_launches() &&
           std::abs(slower_.syncs - faster_.syncs) <= kMinMoreLaunches * faster_.syncs &&
           std::abs(slower_.with_signs - host_factor() * faster_.with_signs) < threshold_;
  }

  /// Returns whether one machine ran one program, at speeds that account for the change.
  [[nodiscard]] bool is_speed_of_host(bool is_in_noise) const {
    if (!factor_ || !is_same_program() || std::abs(slower_.busy - faster_.busy) >= threshold_) {
      return false;
    }
    const double more_stalls = slower_.stalls - host_factor() * faster_.stalls;
    if (std::max(more_stalls, slower_.pauses - faster_.pauses) >= threshold_) return false;
    const double change = slower_.step - faster_.step;
    const double expected = (host_factor() - 1) * faster_.step;
    if (is_in_noise) return change <= expected + kHostFactorErrorInNoise * slower_.gaps;
    // A sure change in a step that the device limited is more than the profiler's doing.
    return faster_.gaps >= kMinGapsShare * faster_.step &&
           change <= expected + std::min(expected, kHostFactorError * slower_.gaps);
  }

  /// Returns whether one machine ran one program, with gaps that differ no more than hosts' speeds
  /// do, where the traces have no operators to measure those speeds by.
  [[nodiscard]] bool may_be_speed_of_host() const {
    const double change = slower_.step - faster_.step;
    const double in_gaps = slower_.gaps - faster_.gaps;
    return !factor_ && faster_.machine == slower_.machine && is_same_program() &&
           faster_.gaps >= kMinGapsShare * faster_.step && change - in_gaps < threshold_ / 2 &&
           in_gaps <= kMaxNoiseOfHost * faster_.gaps;
  }

  /// Returns by how much the faster run would be the slower on the other's host, if clearly so.
  [[nodiscard]] std::optional<double> reversal() const {
    const double more = host_factor() * (faster_.step - faster_.blocked) - slower_.step;
    const bool has_more = faster_.launches > slower_.launches || faster_.syncs > slower_.syncs ||
                          faster_.with_signs > slower_.with_signs;
    // A step that the device limits would be as long on any host.
    const bool is_host_bound = slower_.idle >= kMinGapsShare * slower_.step;
    if (is_same_program() || !has_more || !is_host_bound ||
        more <= kHostFactorError * slower_.step) {
      return std::nullopt;
    }
    return more;
  }

 private:
  [[nodiscard]] double host_factor() const { return std::max(factor_.value_or(1), 1.0); }

  const StepParts& faster_;
  const StepParts& slower_;
  double threshold_;
  std::optional<double> factor_;  // of the slower run's host, if they are one machine
};

}  // namespace

std::optional<StepParts> step_parts(const Job& job) {
  if (job.host_only() || !has_host_calls(job) || job.stage || !job.repeats.empty()) {
    return std::nullopt;
  }
  StepParts parts{.step = to_double(job.ledger.step),
                  .idle = to_double(breakdown(job.ledger).idle),
                  .launches = mean_over_ranks(job, &RankProfile::launches),
                  .ledger = &job.ledger,
                  .machine = device_names(job),
                  .fixed_costs = fixed_costs(job)};
  for (const Line& line : job.ledger.lines) {
    part_of_step(line, static_cast<double>(job.samples.size()), parts) += to_double(line.time);
    if (line.key.category == Category::kComm) parts.collectives += line.calls;
    if (line.key.operation == name_of(IdleReason::kHostSync)) {
      parts.syncs += line.calls;
      parts.blocked += to_double(line.busy);
    }
    for (const Part& sign : line.signs) {
      // Ranks that share a device preempt each other in any run.
      if (sign.name != name_of(Sign::kPreempted)) parts.with_signs += to_double(sign.time);
    }
  }
  std::vector<double> busy_times;
  for (const RankProfile& rank : job.profile.ranks) {
    parts.machine.push_back(rank.host_name());
    for (const Step& step : rank.steps) {
      if (step.use == StepUse::kSteady) busy_times.push_back(to_double(step.duration - step.idle));
    }
  }
  if (const std::optional<double> deviation = standard_deviation(busy_times)) {
    parts.busy_error = *deviation / std::sqrt(static_cast<double>(job.samples.size()));
  }
  return parts;
}

std::optional<double> host_factor(const Job& a, const Job& b) {
  return cost_ratio(fixed_costs(a), fixed_costs(b));
}

VerdictByParts judge_parts(const StepParts& a, const StepParts& b, Verdict by_time,
                           double threshold) {
  const bool is_b_longer = b.step > a.step;
  const StepParts& slower = is_b_longer ? b : a;
  const StepParts& faster = is_b_longer ? a : b;
  const PartsJudge judge(faster, slower, threshold);
  const bool is_hidden_in_faster =
      judge.hides_work(faster, slower) &&
      (!is_change(by_time) || judge.has_same_launches() || judge.may_win_unprofiled());
  if (is_hidden_in_faster || (by_time == Verdict::kSame && judge.hides_work(slower, faster))) {
    return {.verdict = Verdict::kUnsure, .hidden_work = to_nanos(b.busy - a.busy)};
  }
  if (const std::optional<double> more = judge.reversal()) {
    return {.verdict = Verdict::kUnsure, .on_equal_hosts = to_nanos(is_b_longer ? -*more : *more)};
  }
  if (by_time == Verdict::kSame) {
    const std::optional<Nanos> hidden = work_hidden_by_speed(a, b, threshold);
    return {.verdict = hidden ? Verdict::kUnsure : by_time, .hidden_work = hidden};
  }
  if (by_time == Verdict::kUnsure && judge.has_more_to_do()) {
    return {is_b_longer ? Verdict::kSlower : Verdict::kFaster};
  }
  if (is_change(by_time) && judge.may_be_speed_of_host()) {
    return {.verdict = Verdict::kUnsure, .is_of_host = true};
  }
  if (!judge.is_speed_of_host(by_time == Verdict::kUnsure)) return {by_time};
  const bool is_usual = slower.step - faster.step <= kMaxNoiseOfHost * faster.step;
  return {.verdict = is_usual ? Verdict::kSame : Verdict::kUnsure, .is_of_host = true};
}

}  // namespace laptime
