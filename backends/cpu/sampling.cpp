// Sampling: by sorting each row whole, or only what may survive top-k.
#include "backends/common/sampling.h"

#include <span>

#include "backends/common/kernels.h"
#include "backends/cpu/simd.h"
#include "backends/cpu/threads.h"

namespace laptime::bench {
namespace {

using Entries = std::span<std::uint64_t>;

/// Sorts the entries and draws a token. They must include every entry that survives top-k.
std::int64_t draw_among(const Sampler& sampler, Entries entries, std::int64_t row) {
  if (entries.empty()) return kNoToken;
  std::sort(entries.begin(), entries.end(), std::greater());
  const std::uint32_t least = sampler.key_of(
      entries[std::min(static_cast<std::size_t>(sampler.top_k), entries.size()) - 1]);
  const float greatest = logit_of_key(sampler.key_of(entries[0]));
  // Finds the first survivor whose running weight passes the target, or else the last, and that
  // weight.
  const auto reach = [&](std::uint64_t target) {
    std::pair<std::uint64_t, std::uint64_t> reached;
    for (const std::uint64_t entry : entries) {
      if (reached.second > target || sampler.key_of(entry) < least) break;
      reached = {entry, reached.second + sampler.weight(entry, greatest)};
    }
    return reached;
  };
  const std::uint64_t total = reach(UINT64_MAX).second;
  if (total == 0) return kNoToken;
  const std::uint64_t kept = reach(sampler.max_weight_before(total)).second;
  return sampler.token_of(reach(sampler.draw(kept, row)).first);
}

/// Lists a row's entries in `room`. With `prunes`, it leaves out most of those that top-k would
/// drop.
Entries list_entries(const Sampler& sampler, const Tensor& logits, std::int64_t row,
                     std::uint64_t* room, bool prunes) {
  // Steps are short, so that most hold no logit above the bound and are skipped whole.
  constexpr int kStep = 128;
  std::array<float, kStep> values;
  std::uint64_t* end = room;
  float bound = -HUGE_VALF;
  std::int64_t prune_at = std::int64_t{2} * sampler.top_k;
  for (std::int64_t first = 0; first < sampler.vocabulary; first += kStep) {
    const std::int64_t count = std::min<std::int64_t>(kStep, sampler.vocabulary - first);
    if (widen(logits, row * sampler.vocabulary + first, count, values.data()) < bound) continue;
    for (std::int64_t i = 0; i < count; ++i) {
      const float logit = values[static_cast<std::size_t>(i)];
      if (logit >= bound) *end++ = sampler.entry(order_key(logit), static_cast<int>(first + i));
    }
    if (!prunes || end - room < prune_at) continue;
    std::nth_element(room, room + sampler.top_k - 1, end, std::greater());
    const std::uint32_t least = sampler.key_of(room[sampler.top_k - 1]);
    bound = logit_of_key(least);
    end = std::remove_if(room, end,
                         [&](std::uint64_t entry) { return sampler.key_of(entry) < least; });
    prune_at = 2 * (end - room);
  }
  return {room, end};
}

Launch sampling(Device& device, const Operands& operands, bool prunes) {
  const Tensor logits = operands.inputs.at(0);
  const std::int64_t workers =
      std::min<std::int64_t>(logits.rows(), device.info.threads.value_or(1));
  const Tensor rooms = device.tensor(DType::kInt64, {workers, logits.columns()});
  return [=, &device, tokens = operands.outputs.at(0), sampler = Sampler(operands)]() mutable {
    ++sampler.seed;
    in_parallel(device, workers, 1, [&](std::int64_t worker, std::int64_t next_worker) {
      auto* room = rooms.as<std::uint64_t>() + worker * rooms.columns();
      for (std::int64_t row = logits.rows() * worker / workers;
           row < logits.rows() * next_worker / workers; ++row) {
        tokens.as<std::int64_t>()[row] =
            draw_among(sampler, list_entries(sampler, logits, row, room, prunes), row);
      }
    });
  };
}

}  // namespace

Kernel bind_sampling_native(Device& device, const Operands& operands) {
  return {sampling(device, operands, false), "sort of every row, then the draw"};
}

Kernel bind_sampling_fused(Device& device, const Operands& operands) {
  return {sampling(device, operands, true), "one pass, which keeps what may survive top-k"};
}

}  // namespace laptime::bench
