// Communicators of MPI's ranks. This is a back end of its own, so that the others open without MPI.
#include <mpi.h>

#include <climits>

#include "laptime/measure/bench/backend/device.h"
#include "laptime/measure/bench/backend/floats.h"

namespace laptime::bench {
namespace {

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error(std::string("MPI: ") + text.data());
}

int ask(int (*question)(MPI_Comm, int*), MPI_Comm comm) {
  int answer = 0;
  check(question(comm, &answer));
  return answer;
}

int count_of(const Tensor& tensor, int parts = 1) {
  if (tensor.count() / parts > INT_MAX) throw Blocked("MPI cannot send 2^31 elements at once");
  return static_cast<int>(tensor.count() / parts);
}

MPI_Datatype type_of(const Tensor& tensor) {
  const std::array<MPI_Datatype, 6> types{MPI_UINT16_T, MPI_UINT16_T, MPI_FLOAT,
                                          MPI_DOUBLE,   MPI_INT64_T,  MPI_UINT8_T};
  return types.at(static_cast<std::size_t>(tensor.dtype));
}

/// MPI has no 16-bit floats, so this makes their sum. As in NCCL, each addition rounds.
template <typename T>
MPI_Op make_narrow_sum() {
  const auto add = [](void* from, void* to, int* count, MPI_Datatype* /*type*/) {
    T* sums = static_cast<T*>(to);
    std::transform(sums, sums + *count, static_cast<T*>(from), sums,
                   [](T a, T b) { return T(static_cast<float>(a) + static_cast<float>(b)); });
  };
  MPI_Op sum = MPI_OP_NULL;
  check(MPI_Op_create(add, 1, &sum));
  return sum;
}

template <typename T>
MPI_Op narrow_sum() {
  static MPI_Op sum = make_narrow_sum<T>();
  return sum;
}

MPI_Op sum_of(const Tensor& tensor) {
  if (tensor.dtype == DType::kFp16) return narrow_sum<Fp16>();
  if (tensor.dtype == DType::kBf16) return narrow_sum<Bf16>();
  return MPI_SUM;
}

bool left_by_error = false;

class MpiCommunicator : public Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm comm)
      : Communicator(ask(MPI_Comm_rank, comm), ask(MPI_Comm_size, comm)), comm_(comm) {}
  ~MpiCommunicator() override {
    left_by_error = left_by_error || std::uncaught_exceptions() > 0;
    if (comm_ != MPI_COMM_WORLD && !left_by_error) MPI_Comm_free(&comm_);
  }

  void all_reduce(const Tensor& own, const Tensor& sum) override {
    check(MPI_Allreduce(own.memory == sum.memory ? MPI_IN_PLACE : own.memory.get(),
                        sum.memory.get(), count_of(own), type_of(own), sum_of(own), comm_));
  }

  void reduce_scatter(const Tensor& own, const Tensor& part) override {
    check(MPI_Reduce_scatter_block(own.memory.get(), part.memory.get(), count_of(part),
                                   type_of(own), sum_of(own), comm_));
  }

  void all_gather(const Tensor& part, const Tensor& whole) override {
    check(MPI_Allgather(part.memory.get(), count_of(part), type_of(part), whole.memory.get(),
                        count_of(part), type_of(part), comm_));
  }

  void all_to_all(const Tensor& sent, const Tensor& received) override {
    const int count = count_of(sent, size);
    check(MPI_Alltoall(sent.memory.get(), count, type_of(sent), received.memory.get(), count,
                       type_of(sent), comm_));
  }

  std::shared_ptr<Communicator> split(int colour) override {
    MPI_Comm part = MPI_COMM_NULL;
    check(MPI_Comm_split(comm_, colour, rank, &part));
    return std::make_shared<MpiCommunicator>(part);
  }

  [[nodiscard]] std::string library() const override {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    check(MPI_Get_library_version(text.data(), &length));
    const std::string version = text.data();
    return version.substr(0, version.find_first_of(",\n"));
  }

 private:
  MPI_Comm comm_;
};

/// MPI can be started only once, so it lasts until the process ends. After an error it is left
/// open: the others may never get to its end, and the launcher then stops them.
void begin_session() {
  int state = 0;
  check(MPI_Finalized(&state));
  if (state != 0) throw Blocked("this program has already ended MPI");
  check(MPI_Initialized(&state));
  if (state != 0) return;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &state));
  check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  std::atexit([] {
    int ended = 0;
    if (!left_by_error && MPI_Finalized(&ended) == MPI_SUCCESS && ended == 0) MPI_Finalize();
  });
}

}  // namespace

LAPTIME_EXPORT int laptime_interface() {
  return kInterfaceVersion;
}

LAPTIME_EXPORT void laptime_world(std::shared_ptr<Communicator>& world) {
  begin_session();
  world = std::make_shared<MpiCommunicator>(MPI_COMM_WORLD);
}

}  // namespace laptime::bench
