#include "laptime/analysis/rank/collective_arguments.h"

#include "laptime/analysis/operations/operation.h"
#include "laptime/model/trace/dtype.h"

namespace laptime {
namespace {

/// Not a `wait`, nor the record of a batch's end, nor a group of one, which launches nothing.
const Collective* real_collective(const Trace& trace, CollectiveId id) {
  if (id == CollectiveId{}) return nullptr;
  const Collective& collective = trace.symbols->collectives[id][0];
  const bool real =
      collective.group_size != 1 && !collective_name(trace.text(collective.name)).empty();
  return real ? &collective : nullptr;
}

/// The operators with arguments that come between `after` and `launch` on its thread, and are of
/// one group with the last of them.
std::vector<Collective> batch_before(const Trace& trace, const std::vector<const Operator*>& ops,
                                     const Call& launch, Nanos after) {
  std::vector<Collective> batch;
  auto op = std::ranges::partition_point(ops, [&](const Operator* o) {
    return std::pair(o->lane, o->start) < std::pair(launch.lane, launch.start);
  });
  while (op != ops.begin() && (*--op)->lane == launch.lane && (*op)->start > after) {
    const Collective* collective = real_collective(trace, (*op)->collective);
    if (collective == nullptr) continue;
    if (!batch.empty() && collective->group != batch.back().group) break;
    batch.push_back(*collective);
  }
  std::ranges::reverse(batch);
  return batch;
}

/// A sum that is unknown if any term is.
void add_known(std::optional<std::int64_t>& sum, std::optional<std::int64_t> term) {
  if (!sum || !term || __builtin_add_overflow(*sum, *term, &*sum)) sum.reset();
}

}  // namespace

CollectiveArguments::CollectiveArguments(const Trace& trace, std::span<const Category> categories,
                                         const Links& links, const Nesting<Operator>& operators) {
  std::vector<std::pair<Row, Row>> launches;  // a call and its work; calls are by lane and start
  for (Row row = 0; row < trace.work.size(); ++row) {
    if (categories[row] == Category::kComm) launches.emplace_back(links.launch[row], row);
  }
  if (launches.empty()) return;
  std::ranges::sort(launches);
  std::vector<const Operator*> recorded;
  for (const Operator& op : trace.operators) {
    if (op.collective != CollectiveId{}) recorded.push_back(&op);
  }
  const Call* previous = nullptr;
  for (const auto& [launch_row, row] : launches) {
    const Call* launch = launch_row == kNoRow ? nullptr : &trace.calls[launch_row];
    const Row op = launch == nullptr ? kNoRow : operators.around(*launch);
    const Collective* own =
        op == kNoRow ? nullptr : real_collective(trace, trace.operators[op].collective);
    if (own == nullptr) own = real_collective(trace, trace.work[row].collective);
    if (own != nullptr) {
      by_work_[row] = batches_.intern({own, 1});
    } else if (launch != nullptr && launch->kind != CallKind::kGraphLaunch) {
      const bool follows = previous != nullptr && previous->lane == launch->lane;
      by_work_[row] = batches_.intern(
          batch_before(trace, recorded, *launch, follows ? previous->start : kEarliestTime));
    }
    previous = launch;
  }
}

CollectiveId CollectiveArguments::of_work(Row work) const {
  const auto found = by_work_.find(work);
  return found == by_work_.end() ? CollectiveId{} : found->second;
}

std::optional<std::int64_t> buffer_bytes(std::int64_t elements, std::string_view dtype) {
  const double bytes = static_cast<double>(elements) * dtype_size(dtype).value_or(-1);
  if (elements < 0 || !dtype_size(dtype) || bytes > 0x1p53) return std::nullopt;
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
      const bool known = collective.elements_in >= 0;
      add_known(totals.elements, known ? std::optional(collective.elements_in) : std::nullopt);
    }
    if (!receive) add_known(totals.bytes_in, buffer_bytes(collective.elements_in, dtype));
    if (!send) add_known(totals.bytes_out, buffer_bytes(collective.elements_out, dtype));
    if (collective.peer < 0) continue;
    (send ? totals.sends_to : totals.receives_from).push_back(collective.peer);
  }
  for (std::vector<int>* peers : {&totals.sends_to, &totals.receives_from}) {
    std::ranges::sort(*peers);
    peers->erase(std::unique(peers->begin(), peers->end()), peers->end());
  }
  return totals;
}

}  // namespace laptime
