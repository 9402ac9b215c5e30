#include "laptime/readers/kineto/lanes.h"

#include <set>
#include <utility>

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/model/trace/table_tasks.h"
#include "laptime/readers/kineto/batch.h"

namespace laptime::kineto {
namespace {

/// What a lane's key says about where its events ran.
struct Origin {
  Lane lane;
  std::string pid;
  std::optional<int> device;
  std::optional<int> rank;
};

/// Returns the origin of each key, by its id. A lane with no rank gets the lowest rank of its
/// process.
std::vector<Origin> read_origins(const Pool<LaneId, char, std::string_view>& keys) {
  std::vector<Origin> origins(keys.size());
  std::map<std::string, int> rank_of_pid;
  for (std::size_t i = 1; i < keys.size(); ++i) {
    const std::vector<std::string_view> fields = split(keys[static_cast<LaneId>(i)], '\0');
    CHECK(fields.size() > kRank);
    Origin& origin = origins[i];
    origin.pid = fields[kPid];
    origin.lane = {origin.pid, std::string(fields[kTid])};
    if (!fields[kDevice].empty()) origin.lane.process.append("/").append(fields[kDevice]);
    origin.device = parse_number<int>(fields[kDevice]);
    origin.rank = parse_number<int>(fields[kRank]);
    if (origin.rank < 0) origin.rank.reset();
    if (!origin.rank) continue;
    int& lowest = rank_of_pid.try_emplace(origin.pid, *origin.rank).first->second;
    lowest = std::min(lowest, *origin.rank);
  }
  for (Origin& origin : origins) {
    const auto known = rank_of_pid.find(origin.pid);
    if (!origin.rank && known != rank_of_pid.end()) origin.rank = known->second;
  }
  return origins;
}

/// Returns the header's description of a device. On ROCm the header need not list the device's
/// number. If all the devices that it does list are alike, this one is taken to be like them.
Device describe_device(std::optional<int> index, const std::map<int, Device>& listed) {
  if (listed.empty()) return {index};
  if (index && listed.contains(*index)) {
    Device device = listed.at(*index);
    device.index = index;
    return device;
  }
  Device device = listed.begin()->second;
  for (const auto& [id, other] : listed) {
    if (other.name != device.name) return {index};
    if (other.properties.compute_units != device.properties.compute_units) return {index};
  }
  device.index = index;
  return device;
}

void assign_devices(Trace& trace, const std::vector<Origin>& origins, const Header& header) {
  std::vector<bool> used(origins.size());
  for (const Work& work : trace.work) used[index_of(work.lane)] = true;
  std::map<std::pair<std::optional<int>, std::string>, std::vector<std::size_t>> lanes_of_device;
  for (std::size_t i = 0; i < origins.size(); ++i) {
    if (used[i]) lanes_of_device[{origins[i].device, origins[i].pid}].push_back(i);
  }
  std::vector<DeviceId> device_of(origins.size());
  for (const auto& [device, lanes] : lanes_of_device) {
    for (const std::size_t lane : lanes) {
      device_of[lane] = static_cast<DeviceId>(trace.devices.size());
    }
    trace.devices.push_back(describe_device(device.first, header.devices));
  }
  trace.work.edit_each([&](Work& work) { work.device = device_of[index_of(work.lane)]; });
}

/// Moves each row into the Trace of its rank. Rows of no known rank go to the first Trace.
std::vector<Trace> distribute(Trace all, const std::vector<Origin>& origins, const Header& header) {
  std::map<int, std::size_t> position_of_rank;
  for (const Origin& origin : origins) {
    if (origin.rank) position_of_rank[*origin.rank] = 0;
  }
  std::vector<Trace> traces;
  if (position_of_rank.size() < 2) {
    all.rank = header.rank;
    if (!all.rank && !position_of_rank.empty()) all.rank = position_of_rank.begin()->first;
    traces.push_back(std::move(all));
    return traces;
  }
  for (auto& [rank, position] : position_of_rank) {
    position = traces.size();
    traces.push_back({.symbols = all.symbols,
                      .rank = rank,
                      .clock_base = all.clock_base,
                      .properties = all.properties,
                      .cut_short = all.cut_short});
  }
  for_each_table([&](auto table) {
    const auto rows = std::move(all.*table);
    for (const auto& row : rows) {
      const std::optional<int> rank = origins[index_of(row.lane)].rank;
      Trace& trace = traces[rank ? position_of_rank[*rank] : 0];
      (trace.*table).push_back(row);
    }
  });
  return traces;
}

}  // namespace

std::vector<Trace> split_by_rank(Trace all, const Pool<LaneId, char, std::string_view>& lane_keys,
                                 const Header& header) {
  const std::vector<Origin> origins = read_origins(lane_keys);
  std::set<Lane> distinct;
  for (const Origin& origin : origins) distinct.insert(origin.lane);
  std::vector<Lane>& lanes = all.symbols->lanes;
  lanes.assign(distinct.begin(), distinct.end());
  std::vector<LaneId> lane_of;
  lane_of.reserve(origins.size());
  for (const Origin& origin : origins) {
    const auto found = std::lower_bound(lanes.begin(), lanes.end(), origin.lane);
    lane_of.push_back(static_cast<LaneId>(found - lanes.begin()));
  }
  std::vector<Trace> traces = distribute(std::move(all), origins, header);
  for (Trace& trace : traces) {
    assign_devices(trace, origins, header);
    for_each_table_at_once(trace, [&](auto table) {
      (trace.*table).edit_each([&](Span& span) { span.lane = lane_of[index_of(span.lane)]; });
    });
  }
  return traces;
}

}  // namespace laptime::kineto
