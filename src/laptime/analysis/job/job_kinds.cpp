#include "laptime/analysis/job/job_kinds.h"

#include <fmt/format.h>

#include <set>

#include "laptime/analysis/job/step_columns.h"
#include "laptime/analysis/steps/selection.h"
#include "laptime/base/error.h"
#include "laptime/base/statistics.h"
#include "laptime/model/profile/ledger_sum.h"

namespace laptime {
namespace {

// One query and key take about this many times as long in a decode, which waits for memory, as in a
// prefill.
constexpr double kCostOfDecodePair = 32;

double attention_work(const Step& step) {
  if (!step.batch) return 0;
  return static_cast<double>(step.batch->prefill.pairs) +
         kCostOfDecodePair * static_cast<double>(step.batch->decode.pairs);
}

/// Returns the standard deviation over the mean, as medians estimate them. A few steps differ for a
/// reason, as the first decode after a prefill does.
double usual_variation(std::vector<double> values) {
  constexpr double kNormalFactor = 1.4826;
  const double middle = median(values).value();
  for (double& value : values) value = std::abs(value - middle);
  return kNormalFactor * median(values).value() / std::max(middle, 1.0);
}

/// The groups of one kind and class of size, on all ranks.
struct GroupOverRanks {
  std::vector<std::pair<const RankProfile*, const StepGroup*>> members;
  std::map<std::size_t, std::vector<double>> times;  // of the ranks, by column
  std::map<std::size_t, std::vector<double>> sizes;

  static double share_of_steps(const RankProfile& rank, const StepGroup& group) {
    return static_cast<double>(group.steps.size()) / static_cast<double>(rank.steady_count());
  }

  /// Returns the sum of the group's share of the steps over all devices.
  [[nodiscard]] double weight() const {
    double sum = 0;
    for (const auto& [rank, group] : members) {
      sum += share_of_steps(*rank, *group) * static_cast<double>(rank->ledgers.size());
    }
    return sum;
  }

  /// Its `steps` is only its weight.
  [[nodiscard]] GroupTimes means() const {
    const auto& [first_rank, first] = members[0];
    GroupTimes all{first_rank->kinds[first_rank->steps[first->steps[0]].kind], weight()};
    for (const auto& [column, of_ranks] : times) all.times.push_back(mean(of_ranks).value());
    for (const auto& [column, of_ranks] : sizes) all.sizes.push_back(mean(of_ranks).value());
    all.size = mean(all.sizes).value();
    all.is_cold =
        (all.kind.has_prompt() || all.kind.family == kDecode) && first_rank->steps.size() > 1;
    std::vector<double> attention;
    std::vector<double> idle;
    std::vector<double> busy;
    for (const std::uint32_t index : first->steps) {
      const Step& step = first_rank->steps[index];
      idle.push_back(to_double(step.idle));
      busy.push_back(to_double(step.duration - step.idle));
    }
    all.idle_deviation = standard_deviation(idle).value_or(0);
    all.idle_variation = usual_variation(std::move(idle));
    all.busy_deviation = standard_deviation(busy).value_or(0);
    for (const auto& [rank, group] : members) {
      const auto count = static_cast<double>(members.size());
      all.launches += group->launches / count;
      all.graph_launches += group->graph_launches / count;
      all.is_cold = all.is_cold && group->steps.back() == 0;
      for (const std::uint32_t step : group->steps) {
        attention.push_back(attention_work(rank->steps[step]));
      }
    }
    all.attention = mean(attention).value();
    return all;
  }

  [[nodiscard]] Ledger mean_ledger() const {
    const auto& [first_rank, first] = members[0];
    if (members.size() == 1 && first_rank->ledgers.size() == 1) {
      return first_rank->ledgers_of(*first)[0];
    }
    LedgerMix mix;
    const double whole = weight();
    for (const auto& [rank, group] : members) {
      for (const Ledger& ledger : rank->ledgers_of(*group)) {
        mix.add(ledger, share_of_steps(*rank, *group) / whole);
      }
    }
    return mix.sum();
  }
};

}  // namespace

StepKinds kinds_of(const Job& job) {
  const std::vector<RankProfile>& ranks = job.profile.ranks;
  StepKinds kinds{
      .serves = std::ranges::all_of(ranks, &RankProfile::serves),
      .is_known = std::ranges::none_of(ranks, [](auto& rank) { return rank.groups.empty(); })};
  if (!kinds.is_known) {
    kinds.groups.push_back({.steps = static_cast<double>(job.samples.size()),
                            .time = to_double(job.ledger.step),
                            .times = job.samples,
                            .sizes = std::vector<double>(job.samples.size()),
                            .ledger = job.ledger});
    return kinds;
  }
  const StepColumns columns(job.profile);
  std::map<std::pair<std::string, int>, GroupOverRanks> all;
  double devices = 0;
  double steps = 0;
  for (const RankProfile& rank : ranks) {
    devices += static_cast<double>(rank.ledgers.size());
    kinds.without_requests += to_double(rank.without_requests) / static_cast<double>(ranks.size());
    steps += static_cast<double>(rank.steady_count()) / static_cast<double>(ranks.size());
    for (const Step& step : rank.steps) {
      if (step.use == StepUse::kWarmup) {
        kinds.warmup[rank.kinds[step.kind].name] += 1 / static_cast<double>(ranks.size());
      }
    }
    const std::vector<double> times = step_times(rank, job.stage);
    for (const StepGroup& group : rank.groups) {
      const Step& first = rank.steps[group.steps[0]];
      const StepKind& kind = rank.kinds[first.kind];
      GroupOverRanks& sum = all[{kind.name, group_class(kind, first.size)}];
      sum.members.emplace_back(&rank, &group);
      for (const std::uint32_t step : group.steps) {
        sum.times[columns.of(rank, step)].push_back(times[step]);
        sum.sizes[columns.of(rank, step)].push_back(rank.steps[step].size);
      }
    }
  }
  for (const auto& [key, sum] : all) {
    GroupTimes& group = kinds.groups.emplace_back(sum.means());
    group.steps *= steps / devices;
    group.ledger = all.size() == 1 ? job.ledger : sum.mean_ledger();
    if (job.stage) {
      group.ledger = only_stage(std::move(group.ledger), *job.stage);
      group.busy_deviation = standard_deviation(group.times).value_or(0);
      group.idle_deviation = std::min(group.idle_deviation, group.busy_deviation);
    }
    group.time = to_double(group.ledger.step);
  }
  sort_groups(kinds.groups);
  return kinds;
}

void select_kind(const std::string& job_name, const std::string& kind, Profile& profile) {
  std::set<std::string> names;
  for (RankProfile& rank : profile.ranks) {
    const auto is_other = [&](const Step& step) {
      return rank.kinds[step.kind].name != kind && rank.kinds[step.kind].family != kind;
    };
    for (const Step& step : rank.steps) {
      if (step.use == StepUse::kSteady) names.insert(rank.kinds[step.kind].name);
    }
    for (Step& step : rank.steps) {
      if (is_other(step)) step.use = StepUse::kOtherKind;
    }
    if (rank.steady_count() == 0) continue;
    if (std::erase_if(rank.groups, [&](auto& group) { return !rank.is_steady(group.steps[0]); }) >
        0) {
      rebuild_from_groups(rank);
    }
  }
  // Each data-parallel rank of a server has its own batches.
  std::erase_if(profile.ranks, [](const RankProfile& rank) { return rank.steady_count() == 0; });
  if (profile.ranks.empty()) throw_no_such_kind(job_name, kind, names);
}

}  // namespace laptime
