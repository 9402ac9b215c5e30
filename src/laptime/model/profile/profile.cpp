#include "laptime/model/profile/profile.h"

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/model/profile/ledger_sum.h"

namespace laptime {
namespace {

void adjust_longest_line(Ledger& ledger, Nanos change) {
  Line& line = ledger.lines.at(0);
  line.time += change;
  if (change > 0ns) return;
  for_each_part_list([&](auto list, const char*) {
    if (!(line.*list).empty()) (line.*list)[0].time = std::max((line.*list)[0].time + change, 0ns);
  });
}

}  // namespace

std::optional<int> RankProfile::world_size() const {
  const auto stated = properties.find("world_size");
  if (stated == properties.end()) return std::nullopt;
  const std::optional<int> size = parse_number<int>(stated->second);
  if (size > 0) return size;
  return std::nullopt;
}

std::string RankProfile::host_name() const {
  const auto stated = properties.find("host_name");
  if (stated == properties.end()) return "";
  return stated->second;
}

void rebuild_from_groups(RankProfile& rank) {
  const std::int64_t steady = rank.steady_count();
  Int128 total = 0;
  rank.launches = rank.graph_launches = 0;
  for (const StepGroup& group : rank.groups) {
    const double share = static_cast<double>(group.steps.size()) / static_cast<double>(steady);
    rank.launches += share * group.launches;
    rank.graph_launches += share * group.graph_launches;
    for (const std::uint32_t step : group.steps) total += rank.steps[step].duration.count();
  }
  for (std::size_t device = 0; device < rank.ledgers.size(); ++device) {
    LedgerSum sum;
    for (const StepGroup& group : rank.groups) {
      const Ledger& ledger = group.ledgers.at(device);
      const auto count = static_cast<double>(group.steps.size());
      for (const Line& line : ledger.lines) sum.add(line.key, line, group.steps.size(), count);
      for (const ModuleTime& module : ledger.modules) sum.add(module, group.steps.size(), count);
    }
    Ledger& ledger = rank.ledgers[device];
    ledger = sum.divided_by(static_cast<std::size_t>(steady), rounded_mean(total, steady));
    // Each group's step was rounded, so the lines can miss the mean by a nanosecond.
    Nanos missing = ledger.step;
    for (const Line& line : ledger.lines) missing -= line.time;
    if (missing != 0ns) adjust_longest_line(ledger, missing);
  }
  rank.graph = {};
  std::erase_if(rank.sketches, [&](const Sketch& sketch) { return !rank.is_steady(sketch.step); });
  for (auto& [name, stage] : rank.stages) stage = {.by_step = std::move(stage.by_step)};
}

double kernels_per_step(const RankProfile& rank) {
  double kernels = 0;
  for (const Ledger& ledger : rank.ledgers) {
    for (const Line& line : ledger.lines) {
      for (const Part& kernel : line.kernels) kernels += kernel.calls;
    }
  }
  return kernels;
}

std::vector<const RankProfile*> pointers(std::span<const RankProfile> ranks) {
  std::vector<const RankProfile*> all;
  for (const RankProfile& rank : ranks) all.push_back(&rank);
  return all;
}

Nanos mean_step(std::span<const RankProfile* const> ranks) {
  Int128 total = 0;
  Int128 count = 0;
  for (const RankProfile* rank : ranks) {
    for (const Ledger& ledger : rank->ledgers) total += ledger.step.count();
    count += std::ssize(rank->ledgers);
  }
  CHECK(count > 0);
  return rounded_mean(total, count);
}

Ledger mean_ledger(std::span<const RankProfile* const> ranks) {
  if (ranks.size() == 1 && ranks[0]->ledgers.size() == 1) return ranks[0]->ledgers[0];
  LedgerSum sum;
  std::size_t count = 0;
  for (const RankProfile* rank : ranks) {
    for (const Ledger& ledger : rank->ledgers) sum.add(ledger);
    count += rank->ledgers.size();
  }
  Ledger mean = sum.divided_by(count, mean_step(ranks));
  Int128 total = 0;
  for (const Line& line : mean.lines) total += line.time.count();
  CHECK(total == mean.step.count());
  return mean;
}

}  // namespace laptime
