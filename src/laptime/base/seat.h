// Tells apart the threads that work on one trace's tables at the same time.
#pragma once

#include <array>
#include <cstddef>

namespace laptime {

constexpr std::size_t kMaxSeats = 24;

/// The thread that made the tables has seat 0, and each of its tasks takes another; see tasks.h.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local std::size_t current_seat = 0;

/// A value of which each thread has its own, such as where its last search ended. No result may
/// depend on it, since a task finds what the last one in its seat left.
template <typename T>
class PerSeat {
 public:
  [[nodiscard]] T& mine() const { return values_[current_seat].value; }

 private:
  static constexpr std::size_t kCacheLineBytes = 64;
  struct Padded {
    T value{};
    std::array<char, kCacheLineBytes> padding{};
  };

  mutable std::array<Padded, kMaxSeats> values_;
};

}  // namespace laptime
