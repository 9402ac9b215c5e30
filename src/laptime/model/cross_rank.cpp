#include "laptime/model/cross_rank.h"

namespace laptime {

std::optional<double> CollectiveTraffic::algorithm_bandwidth() const {
  if (!bytes || whole_transfer <= 0) return std::nullopt;
  return *bytes * whole_calls / whole_transfer;
}

std::optional<double> bus_factor(const std::string& operation, int group_size) {
  // In these, all of the data crosses a link once.
  for (const char* name : {"broadcast", "reduce", "send", "recv", "send_recv"}) {
    if (operation == name) return 1;
  }
  if (group_size < 2) return std::nullopt;
  // In the rest, a rank's own part stays where it is. An all-reduce is a reduce-scatter and then
  // an all-gather.
  const double others = static_cast<double>(group_size - 1) / group_size;
  if (operation == "all_reduce") return 2 * others;
  for (const char* name : {"all_gather", "reduce_scatter", "all_to_all", "gather", "scatter"}) {
    if (operation == name) return others;
  }
  return std::nullopt;
}

std::optional<double> CollectiveTraffic::bus_bandwidth() const {
  const std::optional<double> bandwidth = algorithm_bandwidth();
  const std::optional<double> factor = bus_factor(operation, group.size);
  if (!bandwidth || !factor) return std::nullopt;
  return *bandwidth * *factor;
}

}  // namespace laptime
