#include "laptime/analysis/rank/collective_arguments.h"

#include "laptime/analysis/operations/operation.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

/// Returns the collective with this id, if it is one that launches work; otherwise null. A `wait`,
/// the record of a batch's end, and a collective in a group of one launch nothing.
const Collective* real_collective(const Trace& trace, CollectiveId id) {
  if (id == CollectiveId{}) return nullptr;
  const Collective& collective = trace.symbols->collectives[id][0];
  if (collective.group_size == 1) return nullptr;
  if (collective_name(trace.text(collective.name)).empty()) return nullptr;
  return &collective;
}

/// Returns the collectives that one launch runs together. They are those of the operators between
/// `after` and `launch` on its thread, as far back as they share a group with the last one.
std::vector<Collective> batch_before(const Trace& trace, const std::vector<Operator>& ops,
                                     const Call& launch, Nanos after) {
  std::vector<Collective> batch;
  auto op = std::ranges::partition_point(ops, [&](const Operator& o) {
    return std::pair(o.lane, o.start) < std::pair(launch.lane, launch.start);
  });
  while (op != ops.begin()) {
    --op;
    if (op->lane != launch.lane || op->start <= after) break;
    const Collective* collective = real_collective(trace, op->collective);
    if (collective == nullptr) continue;
    if (!batch.empty() && collective->group != batch.back().group) break;
    batch.push_back(*collective);
  }
  std::ranges::reverse(batch);
  return batch;
}

/// Adds `term` to `sum`, which becomes unknown if the term is, or if it overflows.
void add_known(std::optional<std::int64_t>& sum, std::optional<std::int64_t> term) {
  if (!sum || !term || __builtin_add_overflow(*sum, *term, &*sum)) sum.reset();
}

/// Returns the collective of the operator around `launch`, or else the one that `work` itself
/// records; null if there is neither.
const Collective* own_collective(const Trace& trace, const Nesting<Operator>& operators,
                                 const std::optional<Call>& launch, const Work& work) {
  if (launch) {
    const Row op = operators.around(*launch);
    if (op != kNoRow) {
      if (const auto* found = real_collective(trace, trace.operators[op].collective)) return found;
    }
  }
  return real_collective(trace, work.collective);
}

void sort_distinct_peers(std::vector<int>& peers) {
  std::ranges::sort(peers);
  peers.erase(std::unique(peers.begin(), peers.end()), peers.end());
}

}  // namespace

CollectiveArguments::CollectiveArguments(const Trace& trace, const PagedTable<Category>& categories,
                                         const Links& links, const Nesting<Operator>& operators) {
  std::vector<std::pair<Row, Row>> launches;  // a call and its work; calls are by lane and start
  for (Row row = 0; row < trace.work.size(); ++row) {
    if (categories[row] == Category::kComm) launches.emplace_back(links.launch[row], row);
  }
  if (launches.empty()) return;
  std::ranges::sort(launches);
  std::vector<Operator> recorded;
  for (const Operator& op : trace.operators) {
    if (op.collective != CollectiveId{}) recorded.push_back(op);
  }
  std::optional<Call> previous;
  for (const auto& [launch_row, row] : launches) {
    const std::optional<Call> launch = links.launch_of(trace, row);
    const Collective* own = own_collective(trace, operators, launch, trace.work[row]);
    if (own != nullptr) {
      by_work_[row] = batches_.intern({own, 1});
    } else if (launch && launch->kind != CallKind::kGraphLaunch) {
      Nanos after = kEarliestTime;
      if (previous && previous->lane == launch->lane) after = previous->start;
      by_work_[row] = batches_.intern(batch_before(trace, recorded, *launch, after));
    }
    previous = launch;
  }
}

CollectiveId CollectiveArguments::of_work(Row work) const {
  const auto found = by_work_.find(work);
  if (found == by_work_.end()) return {};
  return found->second;
}

std::optional<std::int64_t> buffer_bytes(std::int64_t elements, std::string_view dtype) {
  constexpr double kMaxExactBytes = 0x1p53;  // beyond this, a double loses whole numbers
  const std::optional<double> size = dtype_size(dtype);
  if (elements < 0 || !size) return std::nullopt;
  const double bytes = static_cast<double>(elements) * *size;
  if (bytes > kMaxExactBytes) return std::nullopt;
  return static_cast<std::int64_t>(bytes);
}

BatchTotals batch_totals(const Trace& trace, std::span<const Collective> batch) {
  if (batch.empty()) return {};
  BatchTotals totals{collective_name(trace.text(batch[0].name)), 0, 0, 0};
  const bool sends = std::ranges::any_of(
      batch, [&](const Collective& c) { return collective_name(trace.text(c.name)) == "send"; });
  for (const Collective& collective : batch) {
    const std::string name = collective_name(trace.text(collective.name));
    const std::string_view dtype = trace.text(collective.dtype);
    const bool send = name == "send";
    const bool receive = name == "recv";
    if ((send || receive) && name != totals.operation) totals.operation = "send_recv";
    if (!receive || !sends) {
      if (collective.elements_in < 0) totals.elements.reset();
      add_known(totals.elements, collective.elements_in);
    }
    if (!receive) add_known(totals.bytes_in, buffer_bytes(collective.elements_in, dtype));
    if (!send) add_known(totals.bytes_out, buffer_bytes(collective.elements_out, dtype));
    if (collective.peer < 0) continue;
    if (send) {
      totals.sends_to.push_back(collective.peer);
    } else {
      totals.receives_from.push_back(collective.peer);
    }
  }
  sort_distinct_peers(totals.sends_to);
  sort_distinct_peers(totals.receives_from);
  return totals;
}

}  // namespace laptime
