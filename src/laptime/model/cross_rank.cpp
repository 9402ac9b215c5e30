#include "laptime/model/cross_rank.h"

namespace laptime {

std::optional<double> CollectiveTraffic::algorithm_bandwidth() const {
  if (!bytes || whole_transfer <= 0) return std::nullopt;
  return *bytes * whole_calls / whole_transfer;
}

std::optional<double> CollectiveTraffic::bus_bandwidth() const {
  const std::optional<double> bandwidth = algorithm_bandwidth();
  if (!bandwidth) return std::nullopt;
  // In these, all of the data crosses a link once.
  for (const char* name : {"broadcast", "reduce", "send", "recv", "send_recv"}) {
    if (operation == name) return bandwidth;
  }
  if (group.size < 2) return std::nullopt;
  // In the rest, a rank's own part stays where it is. An all-reduce is a reduce-scatter and then
  // an all-gather.
  const double others = static_cast<double>(group.size - 1) / group.size;
  if (operation == "all_reduce") return *bandwidth * 2 * others;
  for (const char* name : {"all_gather", "reduce_scatter", "all_to_all", "gather", "scatter"}) {
    if (operation == name) return *bandwidth * others;
  }
  return std::nullopt;
}

}  // namespace laptime
