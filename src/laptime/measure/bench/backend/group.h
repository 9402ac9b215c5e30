// Ranks that work together: MPI's on the CPU, NCCL's or RCCL's on GPUs.
#pragma once

#include <string>

#include "laptime/measure/bench/backend/tensor.h"

namespace laptime::bench {

/// Each call is queued like a kernel, and every rank must make it. Parts are equal, and in the
/// order of the ranks.
class Group {
 public:
  Group(int own_rank, int ranks) : rank(own_rank), size(ranks) {}
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  virtual ~Group() = default;

  /// The sums are the library's own, in whatever order it likes. The first can work in place.
  virtual void all_reduce(const Tensor& own, const Tensor& sum) = 0;
  virtual void reduce_scatter(const Tensor& own, const Tensor& part_of_sum) = 0;
  virtual void all_gather(const Tensor& part, const Tensor& whole) = 0;
  virtual void all_to_all(const Tensor& sent, const Tensor& received) = 0;

  /// Those that give the same colour, in their present order.
  [[nodiscard]] virtual std::shared_ptr<Group> split(int colour) = 0;
  /// With its version.
  [[nodiscard]] virtual std::string library() const = 0;

  const int rank;
  const int size;
};

/// What the MPI back end exports, as `laptime_world`. Its arrays are the host's.
using JoinWorld = void(std::shared_ptr<Group>& world);

}  // namespace laptime::bench
