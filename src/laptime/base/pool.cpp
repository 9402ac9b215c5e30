#include "laptime/base/pool.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace laptime {
namespace {

constexpr std::size_t kChunkSize = std::size_t{32} << 10U;
constexpr std::size_t kAlignment = alignof(std::int64_t);
constexpr std::size_t kMinSlots = 64;  // a power of two, so that a mask wraps a probe

}  // namespace

std::uint32_t BytePool::intern(std::string_view bytes) {
  if (bytes.empty()) return 0;
  if (2 * values_.size() > slots_.size()) grow();  // at most half full, so probes are short
  const auto hash = static_cast<std::uint32_t>(XXH3_64bits(bytes.data(), bytes.size()));
  for (std::size_t probe = hash;; ++probe) {
    Slot& slot = slots_[probe & (slots_.size() - 1)];
    if (slot.number == 0) {
      values_.push_back(store(bytes));
      slot = {hash, static_cast<std::uint32_t>(values_.size() - 1)};
      return slot.number;
    }
    if (slot.hash == hash && values_[slot.number] == bytes) return slot.number;
  }
}

void BytePool::clear() {
  values_.resize(1);
  std::ranges::fill(slots_, Slot{});
  if (chunks_.empty()) return;
  chunks_.resize(1);
  chunks_[0].clear();
}

std::string_view BytePool::store(std::string_view bytes) {
  const std::size_t padded = (bytes.size() + kAlignment - 1) / kAlignment * kAlignment;
  if (chunks_.empty() || chunks_.back().capacity() - chunks_.back().size() < padded) {
    chunks_.emplace_back().reserve(std::max(padded, kChunkSize));
  }
  std::vector<char>& chunk = chunks_.back();
  // The chunk stays within its capacity, so earlier views into it stay valid.
  const std::size_t start = chunk.size();
  chunk.resize(start + padded);
  return {&chunk[start], bytes.copy(&chunk[start], bytes.size())};
}

void BytePool::grow() {
  const std::vector<Slot> old =
      std::exchange(slots_, std::vector<Slot>(std::max(kMinSlots, 2 * slots_.size())));
  for (const Slot& slot : old) {
    if (slot.number == 0) continue;
    std::size_t probe = slot.hash;
    while (slots_[probe & (slots_.size() - 1)].number != 0) ++probe;
    slots_[probe & (slots_.size() - 1)] = slot;
  }
}

}  // namespace laptime
