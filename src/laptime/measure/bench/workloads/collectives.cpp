// All-reduce and all-to-all by MPI, NCCL or RCCL, which give the ceiling of the links.
#include "laptime/measure/bench/arrays.h"

namespace laptime::bench {
namespace {

/// Each rank's array is `size_bytes`, rounded up to a part for each rank.
Tensor array_of_rank(const Setting& setting, int rank) {
  const DType dtype = dtype_of(setting.point);
  const std::int64_t ranks = setting.team.size();
  const std::int64_t each = ranks * static_cast<std::int64_t>(size_of(dtype));
  // Halves sum exactly, in any order and in any of the types, for up to some dozens of ranks.
  return random_tensor(setting.device, dtype,
                       {ranks, (setting.point.size("size_bytes") + each - 1) / each},
                       {setting.seed_of(rank), Pattern::kTies});
}

using Collective = void (Group::*)(const Tensor&, const Tensor&);

Problem collective_problem(const Setting& setting, Collective collective, double passes) {
  Group& group = setting.team.group();
  const Tensor own = array_of_rank(setting, group.rank);
  const Tensor result = setting.device.tensor(own.dtype, own.shape);
  return {.operands = {{own}, {result}},
          .work = {.bus_bytes =
                       static_cast<double>(own.bytes()) * passes * (group.size - 1) / group.size},
          .bind = [=, &group](const std::string& /*path*/) {
            return Candidate{{[=, &group] { (group.*collective)(own, result); }, group.library()}};
          }};
}

Problem pose_all_reduce(const Setting& setting) {
  Problem problem = collective_problem(setting, &Group::all_reduce, 2);
  const Tensor sum = problem.operands.outputs[0];
  const auto expected = std::make_shared<std::vector<float>>(sum.count());
  for (int rank = 0; rank < setting.team.size(); ++rank) {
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
    return within(setting.team.greatest(std::ranges::max(errors)),
                  setting.team.size() * epsilon_of(sum.dtype));
  };
  return problem;
}

Problem pose_all_to_all(const Setting& setting) {
  Problem problem = collective_problem(setting, &Group::all_to_all, 1);
  const Tensor received = problem.operands.outputs[0];
  const Tensor expected = setting.device.tensor(received.dtype, received.shape);
  for (int rank = 0; rank < setting.team.size(); ++rank) {
    const Tensor part = array_of_rank(setting, rank).some_rows(setting.team.rank(), 1);
    setting.device.copy(expected.some_rows(rank, 1).memory.get(), part.memory.get(), part.bytes());
  }
  problem.check = [received, &setting,
                   checksum = setting.device.checksum(expected)](const Call& call) {
    call();
    return exactly(setting.team.sum(setting.device.checksum(received) == checksum ? 0 : 1));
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
