#include "support/ranks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "laptime/analysis/job/make_job.h"
#include "laptime/ingest/assemble.h"

namespace laptime::test {

std::string Comm::arguments() const {
  if (ranks.empty()) return "";
  return fmt::format(R"("Collective name": "{0}", "dtype": "Float", "In msg nelems": {1}, )"
                     R"("Out msg nelems": {1}, "Group size": {2}, "Process Group Name": "{3}", )"
                     R"("Process Group Ranks": "[{4}]"{5})",
                     name, elements, ranks.size(), fmt::join(ranks, "-"), fmt::join(ranks, ", "),
                     more);
}

TraceBuilder& collective(TraceBuilder& builder, const Comm& comm, Nanos launched, Interval times) {
  const char* kernel = "ncclDevKernel_SendRecv";
  if (comm.name == "allreduce") kernel = "ncclDevKernel_AllReduce_Sum_f32_RING_LL";
  return builder.launch(launched).kernel(kernel, times.start, times.length(), comm.arguments());
}

TraceBuilder rank_builder(int rank, int world_size, Nanos ahead) {
  TraceBuilder builder;
  builder.header(
      fmt::format(R"("distributedInfo": {{"rank": {}, "world_size": {}}})", rank, world_size));
  builder.header(fmt::format(R"("baseTimeNanoseconds": {})", (100s + ahead).count()));
  return builder;
}

Job job_of(const std::vector<TraceBuilder>& ranks, const Selection& selection) {
  std::vector<ReadFile> files;
  files.reserve(ranks.size());
  for (const TraceBuilder& rank : ranks) {
    files.push_back({.name = "trace", .profile = rank.profile()});
  }
  return make_job("job", assemble(std::move(files)), selection);
}

std::vector<TraceBuilder> data_parallel(int ranks, int steps,
                                        const std::function<Nanos(int, int)>& work) {
  std::vector<TraceBuilder> builders;
  Comm comm;
  for (int rank = 0; rank < ranks; ++rank) {
    builders.push_back(rank_builder(rank, ranks));
    comm.ranks.push_back(rank);
  }
  for (int step = 0; step < steps; ++step) {
    const Nanos start = step * 10ms;
    Nanos longest{};
    for (int rank = 0; rank < ranks; ++rank) longest = std::max(longest, work(rank, step));
    for (const int rank : comm.ranks) {
      TraceBuilder& builder = builders[index_of(rank)];
      builder.step(start, 10ms).annotation("model", start, 2us);
      builder.launch(start).kernel("gemm", start, work(rank, step));
      collective(builder, comm, start + 2us, {start + work(rank, step), start + longest + 1ms});
    }
  }
  return builders;
}

Nanos comm_time(const Job& job, const std::string& variant) {
  Nanos total{};
  for (const Line& line : job.ledger.lines) {
    if (line.key.category == Category::kComm && line.key.variant == variant) total += line.time;
  }
  return total;
}

}  // namespace laptime::test
