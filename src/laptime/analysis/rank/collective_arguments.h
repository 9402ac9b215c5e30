// Finds the arguments of each communication kernel, wherever the profiler left them.
#pragma once

#include <map>

#include "laptime/analysis/rank/links.h"
#include "laptime/model/trace/category.h"

namespace laptime {

/// The arguments are on the operator that launched the kernel, or on the kernel itself. A batch,
/// such as the send and the receive of ring attention, is one kernel without arguments, which
/// follows operators that have them but launched nothing.
class CollectiveArguments {
 public:
  CollectiveArguments(const Trace& trace, const PagedTable<Category>& categories,
                      const Links& links, const Nesting<Operator>& operators);

  /// Returns an id for `operator[]`; 0 if nothing is known.
  [[nodiscard]] CollectiveId of_work(Row work) const;
  /// Returns the arguments of each operation in the kernel.
  std::span<const Collective> operator[](CollectiveId id) const { return batches_[id]; }

 private:
  Pool<CollectiveId, Collective> batches_;
  std::map<Row, CollectiveId> by_work_;
};

/// The operations of one kernel, added up. Sends count as input, and receives as output.
struct BatchTotals {
  std::string operation;  ///< Empty if unknown.
  std::optional<std::int64_t> elements;
  std::optional<std::int64_t> bytes_in;
  std::optional<std::int64_t> bytes_out;
  std::vector<int> sends_to;
  std::vector<int> receives_from;
};

BatchTotals batch_totals(const Trace& trace, std::span<const Collective> batch);

/// Returns the size of a buffer, unless its type or count is unknown.
std::optional<std::int64_t> buffer_bytes(std::int64_t elements, std::string_view dtype);

}  // namespace laptime
