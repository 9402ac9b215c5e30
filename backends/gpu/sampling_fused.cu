// Top-k, top-p and the draw in one kernel, which reads the logits little more than once.
//
// The k-th greatest of the threads' maxima is at most the row's k-th greatest logit. So only about
// k threads hold any survivor; their logits are read again, and the few above that bound are ranked
// in shared memory. With a large k or very many ties, the same kernel selects over the whole row.
#include "backends/common/kernels.h"
#include "backends/gpu/row.h"
#include "backends/gpu/select.h"

namespace laptime::bench {
namespace {

constexpr int kBlock = 512;
constexpr int kShortlistSize = 1024;  // two entries for each thread

struct Shortlist {
  alignas(16) float maxima[kBlock];
  int holders[kBlock];  ///< The threads whose maximum reaches the bound.
  std::uint64_t entries[kShortlistSize];
  std::uint64_t weights[kShortlistSize];
  int holder_count;
  int count;  ///< It may exceed kShortlistSize, and the list is then incomplete.
};

/// Returns whether every entry that may survive top-k is now in the list.
template <typename T>
__device__ bool gather_shortlist(const Sampler& sampler, const Row<T>& row, float own,
                                 Shortlist& list) {
  const int thread = static_cast<int>(threadIdx.x);
  list.maxima[thread] = own;
  if (thread == 0) list.holder_count = list.count = 0;
  __syncthreads();
  int greater = 0;
#pragma unroll 16
  for (int i = 0; i < kBlock; ++i) greater += list.maxima[i] > own ? 1 : 0;
  const bool holds = greater < sampler.top_k;
  if (holds) list.holders[atomicAdd(&list.holder_count, 1)] = thread;
  const float bound = -block_max(holds ? -own : -HUGE_VALF);

  const auto take = [&](float logit, int column) {
    if (!(logit >= bound && logit > -HUGE_VALF)) return;
    const int place = atomicAdd(&list.count, 1);
    if (place < kShortlistSize) list.entries[place] = sampler.entry(order_key(logit), column);
  };
  if (thread < row.edges) take(widen(row.data[row.edge_column(thread)]), row.edge_column(thread));
  const int holders = list.holder_count;
  const int rounds = (row.vectors + kBlock - 1) / kBlock;
  for (int i = thread; i < holders * rounds; i += kBlock) {
    const int index = list.holders[i % holders] + i / holders * kBlock;
    if (index < row.vectors) row.take_vector(index, take);
  }
  __syncthreads();
  return list.count <= kShortlistSize;
}

__device__ std::int64_t draw_from_shortlist(const Sampler& sampler, Shortlist& list, float greatest,
                                            std::int64_t row) {
  constexpr int kEach = kShortlistSize / kBlock;
  const int thread = static_cast<int>(threadIdx.x);
  const int count = list.count;
  std::uint64_t total = 0;
  for (int i = thread; i < count; i += kBlock) {
    const std::uint32_t key = sampler.key_of(list.entries[i]);
    int greater = 0;
    for (int j = 0; j < count; ++j) greater += sampler.key_of(list.entries[j]) > key ? 1 : 0;
    list.weights[i] = greater < sampler.top_k ? sampler.weight(list.entries[i], greatest) : 0;
    total += list.weights[i];
  }
  total = block_sum(total);
  if (total == 0) return kNoToken;

  std::uint64_t before[kEach] = {};
  std::uint64_t kept = 0;
#pragma unroll
  for (int n = 0; n < kEach; ++n) {
    const int i = thread + n * kBlock;
    if (i >= count) continue;
    for (int j = 0; j < count; ++j) {
      before[n] += list.entries[j] > list.entries[i] ? list.weights[j] : 0;
    }
    if (before[n] <= sampler.max_weight_before(total)) kept += list.weights[i];
  }
  const std::uint64_t target = sampler.draw(block_sum(kept), row);
  std::int64_t token = kNoToken;
#pragma unroll
  for (int n = 0; n < kEach; ++n) {
    const int i = thread + n * kBlock;
    if (i < count && before[n] <= target && target < before[n] + list.weights[i]) {
      token = sampler.token_of(list.entries[i]);
    }
  }
  return block_max(token);
}

template <typename T>
__device__ __noinline__ std::int64_t draw_from_row(Sampler sampler, Row<T> row, float greatest,
                                                   std::int64_t index) {
  const auto each = [&](auto take) {
    row.for_each([&](float logit, int column) { take(sampler.entry(order_key(logit), column)); });
  };
  std::uint32_t least = 0;
  if (sampler.top_k < sampler.vocabulary) {
    const auto one = [](std::uint64_t /*entry*/) { return std::uint64_t{1}; };
    least = sampler.key_of(
        select_entry(sampler, each, one, static_cast<std::uint64_t>(sampler.top_k - 1)).entry);
  }
  return draw_token(sampler, each, least, greatest, index);
}

template <typename T>
__global__ void __launch_bounds__(kBlock, 2)
    sample_rows(Sampler sampler, const T* logits, std::int64_t rows, std::int64_t* tokens) {
  __shared__ Shortlist list;
  for (std::int64_t index = blockIdx.x; index < rows; index += gridDim.x) {
    const Row<T> row(logits, index, sampler.vocabulary);
    float own = -HUGE_VALF;
    row.for_each_batch([&](const auto& values) { own = greatest_of(values, own); });
    const float greatest = block_max(own);
    const bool is_short = (sampler.top_k <= kBlock || sampler.vocabulary <= kShortlistSize) &&
                          gather_shortlist(sampler, row, own, list);
    const std::int64_t token = is_short ? draw_from_shortlist(sampler, list, greatest, index)
                                        : draw_from_row(sampler, row, greatest, index);
    if (threadIdx.x == 0) tokens[index] = token;
  }
}

}  // namespace

Kernel bind_sampling_fused(Device& /*device*/, const Operands& operands) {
  const auto launch = [operands, sampler = Sampler(operands)]() mutable {
    const Tensor& logits = operands.inputs[0];
    ++sampler.seed;
    with_elements(logits, [&](auto* elements) {
      start(sample_rows<Pointee<decltype(elements)>>, logits.rows(), kBlock, sampler, elements,
            logits.rows(), operands.outputs[0].as<std::int64_t>());
    });
  };
  return {launch, "one kernel, no sort"};
}

}  // namespace laptime::bench
