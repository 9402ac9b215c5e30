#include "laptime/base/page_file.h"

namespace laptime {

std::uint32_t PageFile::take_slot() {
  if (free_slots_.empty()) return slots_++;
  const std::uint32_t slot = free_slots_.back();
  free_slots_.pop_back();
  return slot;
}

void PageFile::transfer(std::uint32_t slot, Lock& lock, const auto& move_bytes) {
  Stripe& stripe = stripes_[slot % kStripes];
  {
    const std::scoped_lock turn(stripe.mutex);
    lock.unlock();
    if (stripe.failure) std::rethrow_exception(stripe.failure);
    try {
      move_bytes(files_[slot % kFiles], slot / kFiles);
    } catch (const TemporaryFileError&) {
      stripe.failure = std::current_exception();
      throw;
    }
  }
  lock.lock();
}

void PageFile::read(std::uint32_t slot, std::span<std::byte> page, Lock& lock) {
  transfer(slot, lock, [&](const TemporaryFile& file, std::uint64_t position) {
    file.read(position * page.size(), {reinterpret_cast<char*>(page.data()), page.size()});
  });
}

void PageFile::write(std::uint32_t slot, std::span<const std::byte> page, Lock& lock) {
  transfer(slot, lock, [&](const TemporaryFile& file, std::uint64_t position) {
    file.write(position * page.size(), {reinterpret_cast<const char*>(page.data()), page.size()});
  });
}

}  // namespace laptime
