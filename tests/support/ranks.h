// Jobs of several ranks, built inline.
#pragma once

#include <functional>

#include "support/trace_builder.h"

namespace laptime::test {

struct Comm {
  std::string name = "allreduce";
  std::vector<int> ranks;           ///< If empty, the kernel has no arguments.
  std::int64_t elements = 1 << 18;  ///< Of four bytes each.
  std::string more;                 ///< Further arguments, each with a comma before it.

  [[nodiscard]] std::string arguments() const;
};

/// Adds a collective's kernel over `times`, and its launch at `launched`.
TraceBuilder& collective(TraceBuilder& builder, const Comm& comm, Nanos launched, Interval times);

/// Begins a trace that says which rank it is, on a clock that is `ahead`.
TraceBuilder rank_builder(int rank, int world_size, Nanos ahead = 0ns);

Job job_of(const std::vector<TraceBuilder>& ranks, const Selection& selection = {});

/// Builds steps of 10 ms. In each, every rank computes for `work(rank, step)`, then joins an
/// all-reduce that ends 1 ms after the last rank has come.
std::vector<TraceBuilder> data_parallel(int ranks, int steps,
                                        const std::function<Nanos(int, int)>& work);

/// Returns the time of the job's lines of collectives that have this variant.
Nanos comm_time(const Job& job, const std::string& variant);

}  // namespace laptime::test
