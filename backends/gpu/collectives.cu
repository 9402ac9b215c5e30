#include <cstring>

#include "backends/common/library.h"
#include "backends/gpu/collectives.h"
#include "backends/gpu/runtime.h"

namespace laptime::bench {
namespace {

struct UniqueId {
  char bytes[128];
};

constexpr int kSum = 0;

/// NCCL and RCCL have one interface. So little of it is needed that it is declared here.
struct Nccl {
  using Comm = void*;
  using Reduce = int(const void*, void*, std::size_t count, int type, int operation, Comm,
                     GPU(Stream_t));
  using Transfer = int(void*, std::size_t count, int type, int peer, Comm, GPU(Stream_t));

  void check(int status) const {
    if (status == 0) return;
    throw Error(std::string(kCollectives) + ": " + error_text(status) + ". " + last_error(nullptr));
  }

  Library library{kCollectives, {kCollectivesFile}};
  const char* (*error_text)(int) = library.get<const char*(int)>("ncclGetErrorString");
  const char* (*last_error)(Comm) = library.get<const char*(Comm)>("ncclGetLastError");
  Reduce* all_reduce = library.get<Reduce>("ncclAllReduce");
  Reduce* reduce_scatter = library.get<Reduce>("ncclReduceScatter");
  int (*all_gather)(const void*, void*, std::size_t, int, Comm, GPU(Stream_t)) =
      library.get<int(const void*, void*, std::size_t, int, Comm, GPU(Stream_t))>("ncclAllGather");
  Transfer* send = library.get<Transfer>("ncclSend");
  Transfer* receive = library.get<Transfer>("ncclRecv");
  int (*begin_batch)() = library.get<int()>("ncclGroupStart");
  int (*end_batch)() = library.get<int()>("ncclGroupEnd");
  int (*destroy)(Comm) = library.get<int(Comm)>("ncclCommDestroy");
};

int type_of(const Tensor& tensor) {
  constexpr std::array kTypes{6, 9, 7, 8, 4, 1};  // ncclDataType_t, in the order of DType
  return kTypes.at(static_cast<std::size_t>(tensor.dtype));
}

std::size_t count_of(const Tensor& tensor) {
  return static_cast<std::size_t>(tensor.count());
}

class GpuCommunicator : public Communicator {
 public:
  GpuCommunicator(const Nccl& nccl, Nccl::Comm comm, int own_rank, int ranks)
      : Communicator(own_rank, ranks), nccl_(nccl), comm_(comm) {}
  /// After an error the other ranks may never get here, and destroying would wait for them.
  ~GpuCommunicator() override {
    if (std::uncaught_exceptions() == 0) nccl_.destroy(comm_);
  }

  void all_reduce(const Tensor& own, const Tensor& sum) override {
    nccl_.check(nccl_.all_reduce(own.memory.get(), sum.memory.get(), count_of(own), type_of(own),
                                 kSum, comm_, nullptr));
  }

  void reduce_scatter(const Tensor& own, const Tensor& part) override {
    nccl_.check(nccl_.reduce_scatter(own.memory.get(), part.memory.get(), count_of(part),
                                     type_of(own), kSum, comm_, nullptr));
  }

  void all_gather(const Tensor& part, const Tensor& whole) override {
    nccl_.check(nccl_.all_gather(part.memory.get(), whole.memory.get(), count_of(part),
                                 type_of(part), comm_, nullptr));
  }

  void all_to_all(const Tensor& sent, const Tensor& received) override {
    const std::size_t count = count_of(sent) / static_cast<std::size_t>(size);
    nccl_.check(nccl_.begin_batch());
    for (int peer = 0; peer < size; ++peer) {
      const std::size_t offset = static_cast<std::size_t>(peer) * count * size_of(sent.dtype);
      nccl_.check(nccl_.send(sent.as<char>() + offset, count, type_of(sent), peer, comm_, nullptr));
      nccl_.check(
          nccl_.receive(received.as<char>() + offset, count, type_of(sent), peer, comm_, nullptr));
    }
    nccl_.check(nccl_.end_batch());
  }

  std::shared_ptr<Communicator> split(int colour) override {
    Nccl::Comm part = nullptr;
    int own_rank = 0;
    int ranks = 0;
    nccl_.check(nccl_.library.get<int(Nccl::Comm, int, int, Nccl::Comm*, void*)>("ncclCommSplit")(
        comm_, colour, rank, &part, nullptr));
    nccl_.check(nccl_.library.get<int(Nccl::Comm, int*)>("ncclCommUserRank")(part, &own_rank));
    nccl_.check(nccl_.library.get<int(Nccl::Comm, int*)>("ncclCommCount")(part, &ranks));
    return std::make_shared<GpuCommunicator>(nccl_, part, own_rank, ranks);
  }

  std::string library() const override {
    int version = 0;
    nccl_.check(nccl_.library.get<int(int*)>("ncclGetVersion")(&version));
    return std::string(kCollectives) + " " + std::to_string(version / 10000) + "." +
           std::to_string(version / 100 % 100);
  }

 private:
  const Nccl& nccl_;
  Nccl::Comm comm_;
};

}  // namespace

std::shared_ptr<Communicator> join_gpus(int rank, int size,
                                        const std::function<void(std::string&)>& broadcast) {
  static const Nccl nccl;
  UniqueId id{};
  // With that variable, every rank makes the same id for itself.
  const bool is_agreed = std::getenv("NCCL_COMM_ID") != nullptr;
  if (rank == 0 || is_agreed) nccl.check(nccl.library.get<int(UniqueId*)>("ncclGetUniqueId")(&id));
  std::string bytes(id.bytes, sizeof id);
  if (!is_agreed) broadcast(bytes);
  bytes.copy(id.bytes, sizeof id);
  Nccl::Comm comm = nullptr;
  nccl.check(nccl.library.get<int(Nccl::Comm*, int, UniqueId, int)>("ncclCommInitRank")(&comm, size,
                                                                                        id, rank));
  return std::make_shared<GpuCommunicator>(nccl, comm, rank, size);
}

}  // namespace laptime::bench
