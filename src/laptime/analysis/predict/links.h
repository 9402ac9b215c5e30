// Predicts a collective's time: a latency, and its bytes over the bus bandwidth of its links.
#pragma once

#include "laptime/analysis/predict/layout.h"
#include "laptime/analysis/predict/rates.h"

namespace laptime {

struct Cluster {
  int gpus_per_node = 8;
  /// The bus bandwidth of a large all-reduce over all nodes. This is with 400 Gb/s for each GPU.
  double network_gbps = 340;

  bool operator==(const Cluster&) const = default;
};

/// The ranks of one collective, which are `stride` devices apart.
struct RankGroup {
  int size = 1;
  int stride = 1;
};

/// Gradients are summed over all the devices that have the same weights, so the group of kData
/// takes in those that share a sequence.
RankGroup group_of(const Layout& layout, ParallelAxis axis);

/// Returns whether only `layout` has collectives along the axis.
bool is_new_axis(const Layout& traced, const Layout& layout, ParallelAxis axis);

class LinkModel {
 public:
  LinkModel(DeviceRates rates, const Cluster& cluster)
      : rates_(std::move(rates)), cluster_(cluster) {}

  /// Returns whether the device's links are known, as opposed to taken to be PCIe.
  [[nodiscard]] bool knows_links() const { return is_measured() || rates_.peaks.link_gbps; }
  [[nodiscard]] bool is_measured() const;
  /// `bytes` are as nccl-tests counts them.
  [[nodiscard]] double transfer_ns(const std::string& operation, double bytes,
                                   RankGroup group) const;
  [[nodiscard]] bool spans_nodes(RankGroup group) const {
    return group.size > 1 && group.size * group.stride > cluster_.gpus_per_node;
  }
  /// Says what it takes the links of a layout to be.
  [[nodiscard]] std::string text(const Layout& layout) const;

 private:
  [[nodiscard]] double within_node(const std::string& operation, int ranks) const;

  DeviceRates rates_;
  Cluster cluster_;
};

}  // namespace laptime
