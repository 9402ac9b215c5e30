// All-reduce and all-to-all by MPI, NCCL or RCCL, which give the ceiling of the links.
#include "laptime/measure/bench/arrays.h"

namespace laptime::bench {
namespace {

/// Returns one rank's input, of `size_bytes` rounded up to an equal part for each rank.
Tensor array_of_rank(const Setting& setting, int rank) {
  const DType dtype = setting.point.dtype();
  const std::int64_t ranks = setting.case_ranks.size();
  const std::int64_t each = ranks * static_cast<std::int64_t>(size_of(dtype));
  // Halves sum exactly, in any order and in any of the types, for up to some dozens of ranks.
  return random_tensor(setting.device, dtype,
                       {ranks, (setting.point.size("size_bytes") + each - 1) / each},
                       {setting.seed_of(rank), Pattern::kTies});
}

using Collective = void (Communicator::*)(const Tensor&, const Tensor&);

/// `passes` is how often the data crosses the links, as nccl-tests counts bus bandwidth.
Problem collective_problem(const Setting& setting, Collective collective, double passes) {
  Communicator& communicator = setting.case_ranks.communicator();
  const Tensor own = array_of_rank(setting, communicator.rank);
  const Tensor result = setting.device.tensor(own.dtype, own.shape);
  return {.operands = {{own}, {result}},
          .work = {.bus_bytes = static_cast<double>(own.bytes()) * passes *
                                (communicator.size - 1) / communicator.size},
          .bind = [=, &communicator](const std::string& /*path*/) {
            return Candidate{{[=, &communicator] { (communicator.*collective)(own, result); },
                              communicator.library()}};
          }};
}

Problem pose_all_reduce(const Setting& setting) {
  Problem problem = collective_problem(setting, &Communicator::all_reduce, 2);
  const Tensor sum = problem.operands.outputs[0];
  const auto expected = std::make_shared<std::vector<float>>(sum.count());
  for (int rank = 0; rank < setting.case_ranks.size(); ++rank) {
    for_each_row(setting.device, {array_of_rank(setting, rank)},
                 [&](std::size_t row, const std::vector<Numbers>& rows) {
                   float* sums = expected->data() + row * rows[0].size();
                   for (const double value : rows[0]) *sums++ += static_cast<float>(value);
                 });
  }
  problem.check = [=, &setting](const Call& call) {
    call();
    Numbers errors(static_cast<std::size_t>(sum.rows()));
    for_each_row(setting.device, {sum}, [&](std::size_t row, const std::vector<Numbers>& rows) {
      const float* sums = expected->data() + row * rows[0].size();
      for (const double value : rows[0]) {
        errors[row] = std::max(errors[row], error_of(value, *sums++, 1));
      }
    });
    return within(setting.case_ranks.max(std::ranges::max(errors)),
                  setting.case_ranks.size() * epsilon_of(sum.dtype));
  };
  return problem;
}

Problem pose_all_to_all(const Setting& setting) {
  Problem problem = collective_problem(setting, &Communicator::all_to_all, 1);
  const Tensor received = problem.operands.outputs[0];
  const Tensor expected = setting.device.tensor(received.dtype, received.shape);
  for (int rank = 0; rank < setting.case_ranks.size(); ++rank) {
    const Tensor part = array_of_rank(setting, rank).some_rows(setting.case_ranks.rank(), 1);
    setting.device.copy(expected.some_rows(rank, 1).memory.get(), part.memory.get(), part.bytes());
  }
  problem.check = [received, &setting,
                   checksum = setting.device.checksum(expected)](const Call& call) {
    call();
    return exactly(setting.case_ranks.sum(setting.device.checksum(received) == checksum ? 0 : 1));
  };
  return problem;
}

Operation collective_operation(const std::string& name, Problem (*pose)(const Setting&)) {
  return {name,
          {world_axis(), dtype_axis().with({"bf16", "fp32", "fp32"}),
           bytes_axis().with({"1MiB,32MiB,256MiB", "1MiB,32MiB", "64KiB"})},
          {{name}},
          pose};
}

}  // namespace

Operation all_reduce_operation() {
  return collective_operation("all-reduce", pose_all_reduce);
}

Operation all_to_all_operation() {
  return collective_operation("all-to-all", pose_all_to_all);
}

}  // namespace laptime::bench
