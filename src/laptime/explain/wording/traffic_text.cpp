#include "laptime/explain/wording/traffic_text.h"

#include <fmt/format.h>

#include "laptime/analysis/job/traffic.h"
#include "laptime/base/check.h"
#include "laptime/base/units.h"
#include "laptime/explain/amounts.h"
#include "laptime/explain/wording/advice.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

bool has_scheme(const Job& job, Parallelism scheme) {
  return std::ranges::count(job.cross_rank.topology, scheme, &ParallelDimension::scheme) > 0;
}

bool is_tensor_parallel(const Job& job, const ProcessGroup& group) {
  return std::ranges::any_of(job.cross_rank.topology, [&](const ParallelDimension& dimension) {
    return dimension.scheme == Parallelism::kTensor && dimension.size == group.size &&
           dimension.description == group.purpose();
  });
}

/// Returns the bus bandwidth in GB/s, if it is too low for any fabric between devices.
std::optional<double> socket_like_bandwidth(const Job& job, const CollectiveTraffic& traffic) {
  // A message this large, and this long in transfer, is past its latency on any fabric.
  constexpr double kMinMessageBytes = 512 * 1024;
  constexpr Nanos kMaxLatency = 300us;
  // NVLink, PCIe and RDMA are all far quicker than this.
  constexpr double kMinFabricGbps = 2;
  const std::optional<double> gbps = traffic.bus_bandwidth();
  const bool is_past_latency =
      traffic.bytes >= kMinMessageBytes &&
      traffic.whole_transfer > to_double(kMaxLatency) * traffic.whole_calls;
  if (!job.host_only() && is_past_latency && gbps && *gbps < kMinFabricGbps) return gbps;
  return std::nullopt;
}

Nanos waiting_in(std::span<const Line> lines) {
  Nanos waiting{};
  for (const Line& line : lines) {
    if (is_waiting(line.key)) waiting += line.time;
  }
  return waiting;
}

/// Returns "device 3" if that one of a rank's several devices hardly waits in collectives while
/// the rest do, since they then wait for it. Otherwise the result is empty.
std::string late_device(const Job& job) {
  // Every other device must wait for more of the step than this, or the waiting does not matter.
  constexpr double kMinWaitShareOfStep = 0.02;
  // The late device must wait less than this share of what any other does.
  constexpr double kMaxLateDeviceWait = 0.25;
  std::vector<std::pair<Nanos, std::string>> waits;
  for (const RankProfile& rank : job.profile.ranks) {
    if (rank.devices.size() < 2) return "";
    for (std::size_t i = 0; i < rank.devices.size() && i < rank.ledgers.size(); ++i) {
      std::string name =
          fmt::format("device {}", rank.devices[i].index.value_or(static_cast<int>(i)));
      if (job.profile.ranks.size() > 1) name += fmt::format(" of rank {}", rank.rank);
      waits.emplace_back(waiting_in(rank.ledgers[i].lines), std::move(name));
    }
  }
  if (waits.size() < 2) return "";
  std::ranges::sort(waits);
  const Nanos shortest = waits[0].first;
  const Nanos next = waits[1].first;
  if (next > fraction_of(job.ledger.step, kMinWaitShareOfStep) &&
      shortest < fraction_of(next, kMaxLateDeviceWait)) {
    return waits[0].second;
  }
  return "";
}

}  // namespace

std::string untraced_label(const Job& job) {
  std::vector<int> ranks;
  std::ranges::merge(job.inventory.missing, job.inventory.left_out, std::back_inserter(ranks));
  if (ranks.empty()) return "";
  return ranks_label(ranks);
}

std::string volume_text(const OperationTraffic& traffic) {
  const CollectiveTraffic& main = traffic.main;
  std::string text = count_of(traffic.calls, "call");
  if (main.bytes && traffic.one_size) {
    text = format_number(traffic.calls) + " x " + format_bytes(*main.bytes);
  } else if (main.bytes) {
    text += ", mainly " + format_bytes(*main.bytes);
  }
  if (main.group.size > 0) text += fmt::format(" in groups of {}", main.group.size);
  return text;
}

std::string waiting_without_straggler_text(const Job& job) {
  if (const std::string device = late_device(job); !device.empty()) return "waiting for " + device;
  if (has_scheme(job, Parallelism::kPipeline)) return "waiting in the pipeline's bubbles";
  return "waiting that no one rank causes";
}

Explanation describe_communication(const Job& job, std::span<const Line> lines) {
  // Ranks never arrive quite together, so only more waiting than this share is worth a mention.
  constexpr double kMinWaitingShare = 0.25;
  CHECK(!lines.empty());
  const std::vector<Line> operations = roll_up(lines, [](const LineKey& key) {
    return LineKey{{key.category, key.operation}};
  });
  Nanos exposed{};
  for (const Line& line : lines) exposed += line.time;
  const Nanos waiting = waiting_in(lines);
  const std::string& main = operations.front().key.operation;
  Explanation explanation{
      .kind = CauseKind::kCommunication,
      .summary = "No compute hides this time in collectives, mainly " + operation_words(main),
      .advice = communication_advice(job, main)};
  if (!job.cross_rank.stragglers.empty()) {
    explanation.summary += ", apart from what stragglers cause";
  } else if (const std::string untraced = untraced_label(job); !untraced.empty()) {
    if (job.cross_rank.matched > 0) explanation.summary += "; it may be waiting for " + untraced;
  } else if (waiting > fraction_of(exposed, kMinWaitingShare) &&
             job.cross_rank.late_ranks.empty()) {
    explanation.summary +=
        fmt::format("; {} of it is {}", format_percent(share(waiting, exposed).value()),
                    waiting_without_straggler_text(job));
  }
  for (const Line& line : operations) {
    std::string figures = format_time(line.time);
    if (const auto traffic = traffic_of(job, line.key.operation)) {
      figures += "  " + volume_text(*traffic);
    }
    explanation.evidence.push_back({operation_words(line.key.operation), figures});
  }
  return explanation;
}

std::string communication_advice(const Job& job, const std::string& operation) {
  if (const std::string device = late_device(job); !device.empty()) {
    return "Compare " + device +
           " with the others: its share of the work, its clocks and its other tenants.";
  }
  if (job.framework() == kXlaOnTpu || job.framework() == kXlaOnCpu) {
    return "Check that the mesh puts its busiest axes on the fastest links, and shard less finely.";
  }
  if (job.cross_rank.matched == 0 || !untraced_label(job).empty()) {
    return "Give the traces of all ranks, to tell a slow link from a late rank.";
  }
  const std::optional<OperationTraffic> traffic = traffic_of(job, operation);
  if (traffic) {
    if (const std::optional<double> gbps = socket_like_bandwidth(job, traffic->main)) {
      return format_number(*gbps) +
             " GB/s is the speed of sockets, not of NVLink, PCIe or RDMA. Check the transport with "
             "NCCL_DEBUG=INFO, and that no two ranks share a device, before tuning the topology.";
    }
  }
  if (operation == "all_to_all") {
    return "Keep each all-to-all group on the fastest links (one host), and send fewer, larger "
           "messages: pack Q, K and V, or use a smaller group.";
  }
  if (operation == "send" || operation == "recv" || operation == "send_recv") {
    if (has_scheme(job, Parallelism::kPipeline)) {
      return "Use more micro-batches or an interleaved schedule, and balance the stages.";
    }
    return "A ring hides its transfers only under longer compute: give each rank a longer block, "
           "or use a smaller ring.";
  }
  if (traffic && is_tensor_parallel(job, traffic->main.group)) {
    return "Keep tensor-parallel groups within one host, or make them smaller.";
  }
  if (has_scheme(job, Parallelism::kSharded) && operation != "all_reduce") {
    return "Prefetch the next layer's weights, shard within a host (HSDP), or raise the batch "
           "size.";
  }
  if (has_scheme(job, Parallelism::kData) && operation == "all_reduce") {
    return advice(Tip::kOverlapGradients, job);
  }
  return "Overlap it with compute, send fewer and larger messages, or check the links with "
         "NCCL_DEBUG=INFO.";
}

}  // namespace laptime
