// A set of ranks and their collectives: MPI's on the CPU, NCCL's or RCCL's on GPUs.
#pragma once

#include <string>

#include "laptime/measure/bench/backend/tensor.h"

namespace laptime::bench {

/// Each call is queued like a kernel, and every rank must make it. Parts are equal, and in the
/// order of the ranks.
class Communicator {
 public:
  Communicator(int own_rank, int ranks) : rank(own_rank), size(ranks) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  /// These two sum in whatever order the library likes. `all_reduce` can work in place.
  virtual void all_reduce(const Tensor& own, const Tensor& sum) = 0;
  virtual void reduce_scatter(const Tensor& own, const Tensor& part_of_sum) = 0;
  virtual void all_gather(const Tensor& part, const Tensor& whole) = 0;
  virtual void all_to_all(const Tensor& sent, const Tensor& received) = 0;

  /// Returns a communicator of the ranks that give the same colour, in their present order.
  [[nodiscard]] virtual std::shared_ptr<Communicator> split(int colour) = 0;
  /// Returns the library's name and version.
  [[nodiscard]] virtual std::string library() const = 0;

  const int rank;
  const int size;
};

/// The MPI back end exports this as `laptime_world`. Its tensors are in the host's memory.
using JoinWorld = void(std::shared_ptr<Communicator>& world);

}  // namespace laptime::bench
