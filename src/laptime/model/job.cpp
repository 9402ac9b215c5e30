#include "laptime/model/job.h"

#include <set>

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/properties.h"

namespace laptime {

bool Job::has_steps() const {
  return std::ranges::none_of(profile.ranks, [](const RankProfile& rank) {
    return rank.step_source == StepSource::kWholeCapture;
  });
}

bool Job::doubtful() const {
  return std::ranges::any_of(profile.ranks, &RankProfile::doubtful);
}

bool Job::host_only() const {
  return std::ranges::all_of(profile.ranks,
                             [](const RankProfile& rank) { return rank.devices.empty(); });
}

std::string Job::framework() const {
  CHECK(!profile.ranks.empty());
  const auto& properties = profile.ranks.front().properties;
  const auto stated = properties.find(kFrameworkProperty);
  if (stated == properties.end()) return kPyTorch;
  return stated->second;
}

std::vector<double> step_times(const RankProfile& rank, const std::optional<std::string>& stage) {
  std::vector<double> times;
  if (!stage) {
    for (const Step& step : rank.steps) times.push_back(to_double(step.duration));
    return times;
  }
  times.resize(rank.steps.size());
  for (const auto& [name, totals] : rank.stages) {
    if (!is_named(name, *stage)) continue;
    for (const auto& [step, time] : totals.by_step) {
      if (step < times.size()) times[step] += to_double(time);
    }
  }
  return times;
}

const MemoryProfile* peak_memory(const Job& job) {
  const MemoryProfile* highest = nullptr;
  for (const RankProfile& rank : job.profile.ranks) {
    for (const MemoryProfile& memory : rank.memory) {
      if (highest == nullptr || memory.peak_allocated > highest->peak_allocated) highest = &memory;
    }
  }
  return highest;
}

double mean_over_ranks(const Job& job, double RankProfile::*figure) {
  double total = 0;
  for (const RankProfile& rank : job.profile.ranks) total += rank.*figure;
  return total / static_cast<double>(job.profile.ranks.size());
}

bool has_host_calls(const Job& job) {
  return job.host_only() || mean_over_ranks(job, &RankProfile::launches) > 0;
}

std::size_t device_count(const Job& job) {
  CHECK(!job.profile.ranks.empty());
  std::size_t ledgers = 0;
  for (const RankProfile& rank : job.profile.ranks) ledgers += rank.ledgers.size();
  const RankInventory& inventory = job.inventory;
  std::size_t ranks = inventory.traced + inventory.missing.size() + inventory.left_out.size();
  if (inventory.world_size) ranks = static_cast<std::size_t>(*inventory.world_size);
  // Each of the other ranks is taken to have as many devices as a selected one.
  return std::max(ranks, inventory.traced) * ledgers / job.profile.ranks.size();
}

std::vector<std::string> device_names(const Job& job) {
  std::set<std::string> names;
  for (const RankProfile& rank : job.profile.ranks) {
    for (const DeviceProfile& device : rank.devices) {
      if (!device.name.empty()) names.insert(device.name);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace laptime
