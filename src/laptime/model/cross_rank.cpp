#include "laptime/model/cross_rank.h"

namespace laptime {

std::optional<double> Traffic::algorithm_bandwidth() const {
  if (!bytes || whole_transfer <= 0) return std::nullopt;
  return *bytes * whole_calls / whole_transfer;
}

std::optional<double> Traffic::bus_bandwidth() const {
  const std::optional<double> plain = algorithm_bandwidth();
  for (const char* whole : {"broadcast", "reduce", "send", "recv", "send_recv"}) {
    if (operation == whole) return plain;
  }
  if (!plain || group.size < 2) return std::nullopt;
  const double others = static_cast<double>(group.size - 1) / group.size;
  if (operation == "all_reduce") return *plain * 2 * others;
  for (const char* parts : {"all_gather", "reduce_scatter", "all_to_all", "gather", "scatter"}) {
    if (operation == parts) return *plain * others;
  }
  return std::nullopt;
}

}  // namespace laptime
