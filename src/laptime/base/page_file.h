// Where a Pager keeps what does not fit in memory: numbered slots that each hold a page.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <mutex>
#include <span>
#include <vector>

#include "laptime/base/io/temporary.h"

namespace laptime {

/// Each function needs the pager's lock. A transfer releases it meanwhile, but those of one slot
/// take place in the order in which they were asked for.
class PageFile {
 public:
  using Lock = std::unique_lock<std::mutex>;

  std::uint32_t take_slot();
  void free_slot(std::uint32_t slot) { free_slots_.push_back(slot); }

  /// If these throw, `lock` stays released.
  void read(std::uint32_t slot, std::span<std::byte> page, Lock& lock);
  void write(std::uint32_t slot, std::span<const std::byte> page, Lock& lock);

 private:
  /// Slots share these.
  struct Stripe {
    std::mutex mutex;
    std::exception_ptr failure;  // a page was lost, so another thread must not read its slot
  };
  static constexpr std::size_t kStripes = 61;
  /// The system writes to a file on one thread at a time, so the slots go round several.
  static constexpr std::size_t kFiles = 4;

  void transfer(std::uint32_t slot, Lock& lock, const auto& move_bytes);

  std::array<TemporaryFile, kFiles> files_;
  std::uint32_t slots_ = 0;
  std::vector<std::uint32_t> free_slots_;
  std::array<Stripe, kStripes> stripes_;
};

}  // namespace laptime
