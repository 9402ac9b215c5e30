#include "laptime/measure/bench/world.h"

#include <fmt/format.h>
#include <unistd.h>

#include <thread>

#include "laptime/base/text.h"

namespace laptime::bench {
namespace {

void broadcast_by_mpi(Communicator& mpi, std::string& bytes) {
  std::string all(bytes.size() * static_cast<std::size_t>(mpi.size), '\0');
  const auto borrow = [](std::string& text) {
    return Tensor{{std::shared_ptr<void>(), text.data()}, DType::kUint8, {std::ssize(text)}};
  };
  mpi.all_gather(borrow(bytes), borrow(all));
  bytes = all.substr(0, bytes.size());
}

bool shares_device(const CaseRanks& case_ranks, const DeviceInfo& device) {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  const std::size_t own = std::hash<std::string>()(host.data() + device.id);
  const std::vector<std::size_t> all = case_ranks.gather(own);
  const unsigned room = device.is_cpu() ? std::thread::hardware_concurrency() : 1;
  return case_ranks.any(std::ranges::count(all, own) > room);
}

}  // namespace

std::optional<RankPlace> place_in_launcher() {
  constexpr std::array<std::array<const char*, 3>, 3> kLaunchers{
      {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
       {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
       {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"}}};
  const Variables variables = current_variables();
  const auto number = [&](const char* name) {
    return parse_number<int>(value_in(variables, name).value_or(""));
  };
  for (const auto& [rank_name, size_name, local_rank_name] : kLaunchers) {
    const int rank = number(rank_name).value_or(-1);
    const int size = number(size_name).value_or(0);
    if (rank < 0 || size <= 1) continue;
    return RankPlace{rank, size,
                     number(local_rank_name).value_or(number("SLURM_LOCALID").value_or(rank))};
  }
  return std::nullopt;
}

World::World(const BenchRequest& request, const RankPlace& place, Broadcast broadcast) {
  if (request.share_devices) {
    // NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
    ::setenv("NCCL_HOSTID", fmt::format("laptime-rank-{}", place.rank).c_str(), 1);
    ::setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  }
  DeviceChoice choice = request.device;
  choice.request.index += place.local_rank;
  choice.request.wraps = true;
  SkippedBackends skipped;
  device_ = open_device(choice, skipped);
  device_->memory_limit = request.memory_limit.value_or(device_->memory_limit);
  const bool on_cpu = device_->info.is_cpu();
  if (on_cpu || (!broadcast && !value_in(current_variables(), "NCCL_COMM_ID"))) {
    mpi_ = join_mpi();
    if (mpi_->size != place.size) {
      throw Blocked(fmt::format(
          "MPI finds {} of the {} ranks; use the launcher of its own MPI, or srun --mpi=pmix",
          mpi_->size, place.size));
    }
    broadcast = [this](std::string& bytes) { broadcast_by_mpi(*mpi_, bytes); };
  }
  if (on_cpu) {
    communicator_ = mpi_;
  } else {
    communicator_ = device_->join(place.rank, place.size, broadcast);
  }
}

std::vector<BenchRow> World::measure(const BenchCase& bench_case, const MeasureOptions& options) {
  const int ranks = ranks_of(bench_case.point);
  if (ranks > communicator_->size) {
    return bench_case.rows(
        RunStatus::kBlocked,
        fmt::format("it needs {} ranks, and {} were started", ranks, communicator_->size));
  }
  std::shared_ptr<Communicator>& part = parts_[ranks];
  if (!part && ranks > 1) {
    part = communicator_;
    if (ranks < communicator_->size) {
      part = communicator_->split(communicator_->rank < ranks ? 0 : 1);
    }
  }
  std::vector<BenchRow> rows;
  if (communicator_->rank < ranks) {
    const CaseRanks case_ranks(*device_, part);
    const bool shared = shares_device(case_ranks, device_->info);
    rows = measure_case(bench_case, *device_, case_ranks, options);
    for (BenchRow& row : rows) row.shares_device = shared;
  }
  CaseRanks(*device_, communicator_).wait();
  return rows;
}

}  // namespace laptime::bench
