// Sampling the plain way, which sorts every row whole.
#include "backends/common/kernels.h"
#include "backends/gpu/select.h"
#include "backends/gpu/sort.h"

namespace laptime::bench {
namespace {

template <typename T>
__global__ void make_keys(const T* logits, int count, int columns, std::uint32_t* keys,
                          int* tokens) {
  for (std::int64_t i = first_index(); i < count; i += index_stride()) {
    keys[i] = order_key(widen(logits[i]));
    tokens[i] = static_cast<int>(i) % columns;
  }
}

__global__ void __launch_bounds__(kThreads)
    draw_from_sorted(Sampler sampler, SortJob job, std::int64_t first_row, std::int64_t* drawn) {
  for (std::int64_t row = blockIdx.x; row < job.rows; row += gridDim.x) {
    const std::uint32_t* keys = job.sorted_keys + row * sampler.vocabulary;
    const int* tokens = job.sorted_values + row * sampler.vocabulary;
    const std::uint32_t least = keys[sampler.top_k - 1];
    const auto each = [&](auto take) {
      for (std::int64_t i = threadIdx.x; i < sampler.vocabulary && keys[i] >= least;
           i += blockDim.x) {
        take(sampler.entry(keys[i], tokens[i]));
      }
    };
    const std::int64_t token =
        draw_token(sampler, each, least, logit_of_key(keys[0]), first_row + row);
    if (threadIdx.x == 0) drawn[first_row + row] = token;
  }
}

/// Sorts `rows` rows at a time, since the libraries count in 32 bits.
class RowSorter {
 public:
  RowSorter(Device& device, const Tensor& logits)
      : rows(std::clamp<std::int64_t>((1 << 30) / logits.columns(), 1, logits.rows())),
        columns_(logits.columns()),
        arrays_(device.tensor(DType::kFp32, {4, rows * columns_})),
        offsets_(device.tensor(DType::kFp32, {rows + 1})) {
    std::vector<int> offsets;
    for (std::int64_t row = 0; row <= rows; ++row) {
      offsets.push_back(static_cast<int>(row * columns_));
    }
    device.copy(offsets_.memory.get(), offsets.data(), offsets_.bytes());
    std::size_t bytes = 0;
    sort_rows(job(rows), nullptr, bytes);
    work_ = device.tensor(DType::kUint8, {static_cast<std::int64_t>(bytes)});
  }

  [[nodiscard]] SortJob sort(const Tensor& logits) const {
    const SortJob sorted = job(logits.rows());
    with_elements(logits, [&](auto* elements) {
      start(make_keys<Pointee<decltype(elements)>>, blocks_for(sorted.count, 4 * kThreads),
            kThreads, elements, sorted.count, static_cast<int>(columns_), array<std::uint32_t>(0),
            array<int>(1));
    });
    std::size_t bytes = work_.bytes();
    sort_rows(sorted, work_.memory.get(), bytes);
    return sorted;
  }

  std::int64_t rows;

 private:
  template <typename T>
  [[nodiscard]] T* array(int which) const {
    return arrays_.some_rows(which, 1).as<T>();
  }

  [[nodiscard]] SortJob job(std::int64_t count) const {
    return {array<std::uint32_t>(0),
            array<int>(1),
            array<std::uint32_t>(2),
            array<int>(3),
            offsets_.as<int>(),
            static_cast<int>(count),
            static_cast<int>(count * columns_)};
  }

  std::int64_t columns_;
  Tensor arrays_;
  Tensor offsets_;
  Tensor work_;
};

}  // namespace

Kernel bind_sampling_native(Device& device, const Operands& operands) {
  const auto launch = [operands, sorter = RowSorter(device, operands.inputs.at(0)),
                       sampler = Sampler(operands)]() mutable {
    const Tensor& logits = operands.inputs[0];
    ++sampler.seed;
    for (std::int64_t first = 0; first < logits.rows(); first += sorter.rows) {
      const SortJob job =
          sorter.sort(logits.some_rows(first, std::min(sorter.rows, logits.rows() - first)));
      start(draw_from_sorted, job.rows, kThreads, sampler, job, first,
            operands.outputs[0].as<std::int64_t>());
    }
  };
  return {launch, "radix sort of every row, then the draw"};
}

}  // namespace laptime::bench
