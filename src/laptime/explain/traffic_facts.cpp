#include "laptime/explain/traffic_facts.h"

#include <fmt/format.h>

#include "laptime/analysis/job/traffic.h"
#include "laptime/base/units.h"
#include "laptime/explain/advice.h"
#include "laptime/model/profile/labels.h"
#include "laptime/model/trace/properties.h"

namespace laptime {
namespace {

bool has_scheme(const Job& job, Scheme scheme) {
  return std::ranges::count(job.cross_rank.topology, scheme, &Dimension::scheme) > 0;
}

/// A message this large is past its latency on any fabric, all of which are far quicker than this.
bool has_slow_links(const Job& job, const Traffic& traffic) {
  constexpr double kLargeMessage = 1 << 19;
  constexpr double kSlowestFabricGbps = 2;
  constexpr Nanos kLongestLatency = 300us;
  return !job.host_only() && traffic.bytes >= kLargeMessage &&
         traffic.bus_bandwidth().value_or(kSlowestFabricGbps) < kSlowestFabricGbps &&
         traffic.whole_transfer > to_double(kLongestLatency) * traffic.whole_calls;
}

/// "device 3", if one of a rank's several devices hardly waits in collectives while the rest do.
std::string late_device(const Job& job) {
  constexpr int kLeastRatio = 4;
  constexpr int kLeastFraction = 50;  // of the step
  std::vector<std::pair<Nanos, std::string>> waits;
  for (const RankProfile& rank : job.profile.ranks) {
    if (rank.devices.size() < 2) return "";
    for (std::size_t i = 0; i < rank.devices.size() && i < rank.ledgers.size(); ++i) {
      auto& [wait, name] = waits.emplace_back(
          0ns, fmt::format("device {}", rank.devices[i].index.value_or(static_cast<int>(i))));
      if (job.profile.ranks.size() > 1) name += fmt::format(" of rank {}", rank.rank);
      for (const Line& line : rank.ledgers[i].lines) wait += is_waiting(line.key) ? line.time : 0ns;
    }
  }
  std::ranges::sort(waits);
  const bool stands_out = waits.size() > 1 && waits[1].first > job.ledger.step / kLeastFraction &&
                          waits[0].first < waits[1].first / kLeastRatio;
  return stands_out ? waits[0].second : "";
}

}  // namespace

std::string untraced_label(const Job& job) {
  std::vector<int> ranks;
  std::ranges::merge(job.roster.missing, job.roster.left_out, std::back_inserter(ranks));
  return ranks.empty() ? "" : ranks_label(ranks);
}

std::optional<OperationTraffic> traffic_of(const Job& job, const std::string& operation) {
  double devices = 0;
  for (const RankProfile& rank : job.profile.ranks) {
    devices += static_cast<double>(rank.ledgers.size());
  }
  std::optional<OperationTraffic> sum;
  for (const Traffic& row : merge_groups(job.cross_rank.traffic)) {
    if (row.operation != operation) continue;
    const double weight = static_cast<double>(row.devices) / devices;
    const auto part = [&](Nanos time) { return to_nanos(to_double(time) * weight); };
    if (!sum) sum = {row};
    sum->one_size = sum->one_size && row.bytes == sum->main.bytes;
    sum->calls += row.calls * weight;
    sum->busy += part(row.busy);
    sum->under_compute += part(row.under_compute);
    if (!row.transfer) continue;
    sum->transfer = sum->transfer.value_or(0ns) + part(*row.transfer);
    sum->wait = sum->wait.value_or(0ns) + part(*row.wait);
  }
  return sum;
}

std::string volume_text(const OperationTraffic& traffic) {
  const Traffic& main = traffic.main;
  std::string text = count_of(traffic.calls, "call");
  if (main.bytes) {
    text = traffic.one_size ? format_number(traffic.calls) + " x " + format_bytes(*main.bytes)
                            : text + ", mainly " + format_bytes(*main.bytes);
  }
  return main.group.size > 0 ? fmt::format("{} in groups of {}", text, main.group.size) : text;
}

std::string even_waiting_text(const Job& job) {
  if (const std::string device = late_device(job); !device.empty()) return "waiting for " + device;
  return has_scheme(job, Scheme::kPipeline) ? "waiting in the pipeline's bubbles"
                                            : "waiting that no one rank causes";
}

Explanation describe_communication(const Job& job, std::span<const Line> lines) {
  const std::vector<Line> operations = roll_up(lines, [](const LineKey& key) {
    return LineKey{{key.category, key.operation}};
  });
  Nanos exposed{};
  Nanos waiting{};
  for (const Line& line : lines) {
    exposed += line.time;
    if (is_waiting(line.key)) waiting += line.time;
  }
  const std::string& main = operations.front().key.operation;
  Explanation explanation{
      .kind = CauseKind::kCommunication,
      .summary = "No compute hides this time in collectives, mainly " + operation_words(main),
      .advice = communication_advice(job, main)};
  if (!job.cross_rank.stragglers.empty()) {
    explanation.summary += ", apart from what stragglers cause";
  } else if (const std::string untraced = untraced_label(job); !untraced.empty()) {
    if (job.cross_rank.matched > 0) explanation.summary += "; it may be waiting for " + untraced;
  } else if (waiting > exposed / 4 && job.cross_rank.late_ranks.empty()) {
    explanation.summary += fmt::format("; {} of it is {}", format_percent(*share(waiting, exposed)),
                                       even_waiting_text(job));
  }
  for (const Line& line : operations) {
    const std::optional<OperationTraffic> traffic = traffic_of(job, line.key.operation);
    explanation.evidence.push_back(
        {operation_words(line.key.operation),
         format_time(line.time) + (traffic ? "  " + volume_text(*traffic) : "")});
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
  if (traffic && has_slow_links(job, traffic->main)) {
    return fmt::format(
        "{} GB/s is the speed of sockets, not of NVLink, PCIe or RDMA. Check the "
        "transport with NCCL_DEBUG=INFO, and that no two ranks share a device, before tuning the "
        "topology.",
        format_number(*traffic->main.bus_bandwidth()));
  }
  if (operation == "all_to_all") {
    return "Keep each all-to-all group on the fastest links (one host), and send fewer, larger "
           "messages: pack Q, K and V, or use a smaller group.";
  }
  if (operation == "send" || operation == "recv" || operation == "send_recv") {
    return has_scheme(job, Scheme::kPipeline)
               ? "Use more micro-batches or an interleaved schedule, and balance the stages."
               : "A ring hides its transfers only under longer compute: give each rank a longer "
                 "block, or use a smaller ring.";
  }
  if (traffic && std::ranges::any_of(job.cross_rank.topology, [&](const Dimension& dimension) {
        return dimension.scheme == Scheme::kTensor && dimension.size == traffic->main.group.size &&
               dimension.description == traffic->main.group.purpose();
      })) {
    return "Keep tensor-parallel groups within one host, or make them smaller.";
  }
  if (has_scheme(job, Scheme::kSharded) && operation != "all_reduce") {
    return "Prefetch the next layer's weights, shard within a host (HSDP), or raise the batch "
           "size.";
  }
  if (has_scheme(job, Scheme::kData) && operation == "all_reduce") {
    return advice(Tip::kOverlapGradients, job);
  }
  return "Overlap it with compute, send fewer and larger messages, or check the links with "
         "NCCL_DEBUG=INFO.";
}

}  // namespace laptime
