// The constants within a node follow the NCCL timings on A100, H100 and B200 nodes in NVIDIA's
// aiconfigurator 0.12. The latencies of a ring over several nodes are those that NCCL itself
// reckons with, in its tuning.cc.
#include "laptime/analysis/predict/links.h"

#include <fmt/format.h>

#include "laptime/base/units.h"

namespace laptime {
namespace {

constexpr double kLinkShare = 0.75;  // of a link's peak, for large messages

constexpr double kPcieGbps = 20;
constexpr double kLatencyNs = 8000;
constexpr double kLatencyPerRankNs = 1500;
constexpr double kHopWithinNodeNs = 3400;
constexpr double kHopBetweenNodesNs = 14000;
// AMD's GPUs have one link to each of these others, so a smaller group uses only some.
constexpr double kMeshPeers = 7;

double latency_ns(const std::string& operation, int ranks, double nodes) {
  if (nodes <= 1) return kLatencyNs + kLatencyPerRankNs * ranks;
  if (operation == "all_to_all" || operation == "send_recv") return kLatencyNs + kHopBetweenNodesNs;
  const double laps = operation == "all_reduce" ? 2 : 1;
  return kLatencyNs +
         laps * ((ranks - nodes) * kHopWithinNodeNs + (nodes - 1) * kHopBetweenNodesNs);
}

}  // namespace

RankGroup group_of(const Layout& layout, ParallelAxis axis) {
  if (axis == ParallelAxis::kData) {
    return {layout[axis] * layout.sequence(), layout[ParallelAxis::kTensor]};
  }
  RankGroup group{layout[axis]};
  for (const ParallelAxis inner : kParallelAxes) {
    if (inner < axis) group.stride *= layout[inner];
  }
  return group;
}

bool is_new_axis(const Layout& traced, const Layout& layout, ParallelAxis axis) {
  return group_of(traced, axis).size == 1 && group_of(layout, axis).size > 1;
}

bool LinkModel::is_measured() const {
  return rates_.measured && !rates_.measured->busbw_gbps.empty();
}

double LinkModel::within_node(const std::string& operation, int ranks) const {
  if (is_measured()) {
    const auto& measured = rates_.measured.value().busbw_gbps;
    const auto found = measured.find(operation == "all_to_all" ? "all-to-all" : "all-reduce");
    return (found == measured.end() ? measured.begin() : found)->second;
  }
  if (!rates_.peaks.link_gbps) return kPcieGbps;
  double gbps = *rates_.peaks.link_gbps * kLinkShare;
  if (rates_.peaks.is_amd()) {
    const double peers = operation == "send_recv" ? 1 : ranks - 1;
    gbps *= std::clamp(peers, 1.0, kMeshPeers) / kMeshPeers;
  }
  return gbps;
}

double LinkModel::transfer_ns(const std::string& operation, double bytes, RankGroup group) const {
  if (group.size < 2) return 0;
  const int in_node = std::clamp(cluster_.gpus_per_node / group.stride, 1, group.size);
  const double nodes = static_cast<double>(group.size) / in_node;
  const double bus_bytes = bytes * bus_factor(operation, group.size).value_or(1);
  double moving = in_node > 1 ? bus_bytes / within_node(operation, in_node) : 0;
  if (nodes > 1) {
    // A ring leaves a node through the adapters of all its ranks there. Other data has only its
    // sender's.
    double leaving = bus_bytes / in_node;
    if (operation == "all_to_all") leaving = bytes * (1 - 1 / nodes);
    if (operation == "send_recv") leaving = bytes;
    moving = std::max(moving, leaving * cluster_.gpus_per_node / cluster_.network_gbps);
  }
  return latency_ns(operation, group.size, nodes) + moving;
}

std::string LinkModel::text(const Layout& layout) const {
  const int in_node = std::min(layout.devices(), cluster_.gpus_per_node);
  std::string text = fmt::format("The links give {} GB/s within a node",
                                 format_number(std::round(within_node("all_reduce", in_node))));
  if (is_measured()) {
    text += ", as `laptime bench` measured";
  } else if (!knows_links()) {
    text += ", as over PCIe, since the device's links are not known";
  }
  if (layout.devices() > cluster_.gpus_per_node) {
    text += fmt::format(", and {} GB/s between nodes of {}", format_number(cluster_.network_gbps),
                        count_of(cluster_.gpus_per_node, "GPU"));
  }
  return text + ".";
}

}  // namespace laptime
