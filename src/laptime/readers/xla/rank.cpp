#include "laptime/readers/xla/rank.h"

#include <algorithm>
#include <map>

namespace laptime::xla {

void RankFinder::add(const Event& event) {
  const auto count = [&](Stat stat) {
    return std::clamp<std::int64_t>(event.number(stat).value_or(0), 0, kMaxDevices);
  };
  const std::int64_t all = count(Stat::kReplicas) * count(Stat::kPartitions);
  if (all > all_devices_) {
    all_devices_ = all;
    partitions_ = count(Stat::kPartitions);
    own_devices_ = count(Stat::kLocalDevices);
  }
  if (event.has(Stat::kPartition)) devices_.emplace(count(Stat::kReplica), count(Stat::kPartition));
}

void RankFinder::finish(Trace& trace) const {
  if (own_devices_ == 0 || all_devices_ <= own_devices_ || all_devices_ > kMaxDevices) return;
  trace.properties["world_size"] = std::to_string(all_devices_ / own_devices_);
  std::map<std::int64_t, std::int64_t> devices_by_block;
  for (const auto& [replica, partition] : devices_) {
    ++devices_by_block[(replica * partitions_ + partition) / own_devices_];
  }
  // A program that runs on one device calls it device 0, whichever host it is on.
  if (devices_by_block.size() == 2) devices_by_block.erase(0);
  if (devices_by_block.size() != 1) return;
  const auto [block, devices] = *devices_by_block.begin();
  if (block < kMaxDevices && devices == own_devices_) trace.rank = static_cast<int>(block);
}

}  // namespace laptime::xla
