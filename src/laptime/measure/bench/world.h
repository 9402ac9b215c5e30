// This process as one of several ranks: it opens its device, joins the others, and measures cases
// with them.
#pragma once

#include "laptime/measure/bench/request.h"

namespace laptime::bench {

struct RankPlace {
  int rank = 0;
  int size = 1;
  int local_rank = 0;  ///< Its rank among those on its host.
};

/// Returns nothing unless mpirun or srun started this process together with others.
std::optional<RankPlace> place_in_launcher();

/// Gives every rank the bytes that rank 0 gave it.
using Broadcast = std::function<void(std::string&)>;

class World {
 public:
  /// Opens this rank's device and joins the others. Without `broadcast`, GPUs find each other
  /// through MPI.
  World(const BenchRequest& request, const RankPlace& place, Broadcast broadcast = nullptr);

  [[nodiscard]] Device& device() const { return *device_; }
  /// Every rank must call it. The first ranks measure the case, and the rest wait and get no rows.
  [[nodiscard]] std::vector<BenchRow> measure(const BenchCase& bench_case,
                                              const MeasureOptions& options);

 private:
  std::shared_ptr<Communicator> mpi_;
  std::unique_ptr<Device> device_;
  std::shared_ptr<Communicator> communicator_;
  std::map<int, std::shared_ptr<Communicator>> parts_;  // by the number of ranks that measure
};

}  // namespace laptime::bench
