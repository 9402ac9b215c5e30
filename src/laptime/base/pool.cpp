#include "laptime/base/pool.h"

#include "laptime/base/check.h"
#include "laptime/base/pager.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace laptime {
namespace {

constexpr std::size_t kChunkSize = std::size_t{32} << 10U;

constexpr std::size_t kMinSlots = 64;  // a power of two, so that a mask wraps a probe

std::uint32_t hash_bytes(std::string_view bytes) {
  return static_cast<std::uint32_t>(XXH3_64bits(bytes.data(), bytes.size()));
}

}  // namespace

std::uint32_t BytePool::intern(std::string_view bytes) {
  if (bytes.empty()) return 0;
  if (2 * size() > slots_.size()) grow();  // at most half full, so probes are short
  const auto mask = static_cast<std::uint32_t>(slots_.size() - 1);
  const std::uint32_t hash = hash_bytes(bytes);
  for (std::uint32_t probe = hash;; ++probe) {
    std::uint32_t& slot = slots_[probe & mask];
    if (slot == 0) {
      starts_.push_back(store(bytes));
      slot = (hash & ~mask) | static_cast<std::uint32_t>(size() - 1);
      return slot & mask;
    }
    if ((slot & ~mask) == (hash & ~mask) && (*this)[slot & mask] == bytes) return slot & mask;
  }
}

void BytePool::clear() {
  starts_.resize(1);
  std::ranges::fill(slots_, 0);
  if (chunks_.empty()) return;
  chunks_.resize(1);
  chunks_[0].clear();
}

const char* BytePool::store(std::string_view bytes) {
  CHECK(std::in_range<Length>(bytes.size()));
  const auto length = static_cast<Length>(bytes.size());
  const std::size_t most = alignment_ + sizeof length + length;
  if (chunks_.empty() || chunks_.back().capacity() - chunks_.back().size() < most) {
    chunks_.emplace_back().reserve(std::max(most, kChunkSize));
  }
  if (pager_) pager_->set_aside(most + sizeof(const char*) + 2 * sizeof(slots_[0]));
  std::vector<char>& chunk = chunks_.back();
  // The chunk stays within its capacity, so earlier views into it stay valid.
  const std::size_t start = (chunk.size() + sizeof length + alignment_ - 1) & ~(alignment_ - 1);
  chunk.resize(start + length);
  std::memcpy(&chunk[start - sizeof length], &length, sizeof length);
  bytes.copy(&chunk[start], length);
  return &chunk[start];
}

void BytePool::grow() {
  // The old slots are freed before the new ones are made.
  const std::size_t count = std::max(kMinSlots, 2 * std::exchange(slots_, {}).size());
  slots_.resize(count);
  const auto mask = static_cast<std::uint32_t>(count - 1);
  for (std::uint32_t number = 1; number < size(); ++number) {
    const std::uint32_t hash = hash_bytes((*this)[number]);
    std::uint32_t probe = hash;
    while (slots_[probe & mask] != 0) ++probe;
    slots_[probe & mask] = (hash & ~mask) | number;
  }
}

}  // namespace laptime
