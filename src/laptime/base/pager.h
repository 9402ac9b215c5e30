// Keeps the pages of large tables within a limit of memory, and the rest in a temporary file. A
// mapped file would count against a limit on address space, and a full disk would raise SIGBUS.
//
// Several threads may use one pager. A thread holds each page that it has read, and no other thread
// evicts that page, so reading it again needs no lock. A thread that holds more than its share lets
// go of them all. Everything else is done under the pager's mutex.
#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "laptime/base/seat.h"

namespace laptime {

class PageFile;
class Pages;

/// The memory that a set of tables shares. The file is made only when they outgrow it.
class Pager {
 public:
  static constexpr std::size_t kPageBytes = std::size_t{64} << 10U;

  /// While this lives, its thread has a seat that `reserve_seat` gave, and may use the tables.
  class Seat {
   public:
    Seat(Pager& pager, std::size_t reserved) : pager_(pager) { current_seat = reserved; }
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat();

   private:
    Pager& pager_;
    std::size_t outer_ = current_seat;
  };

  /// The limit is LAPTIME_TABLE_MB. Throws if that is set, and is no number.
  Pager();
  explicit Pager(std::size_t max_bytes);
  Pager(const Pager&) = delete;
  Pager& operator=(const Pager&) = delete;
  ~Pager();

  /// Counts other memory against the limit, up to a share of it. No page moves until a table next
  /// needs one.
  void set_aside(std::size_t bytes) { set_aside_.fetch_add(bytes, std::memory_order_relaxed); }
  /// Returns a seat for another thread, unless so many are taken already.
  std::optional<std::size_t> reserve_seat(std::size_t max_threads);

  [[nodiscard]] bool has_spilled() const;
  /// Returns whether a pass over the tables takes far longer than to start a thread.
  [[nodiscard]] bool is_large() const;

 private:
  friend class Pages;
  using Lock = std::unique_lock<std::mutex>;

  /// The memory for one page.
  struct Frame {
    std::byte* data;
    const Pages* owner = nullptr;  // null if it is free, or on its way to or from the file
    std::size_t page = 0;
  };

  std::uint32_t take_frame(const Pages& owner, std::size_t page, Lock& lock);
  std::uint32_t add_frame();
  bool release_frame(Lock& lock);
  [[nodiscard]] std::size_t allowed_frames() const;
  [[nodiscard]] std::size_t live_frames() const { return frames_.size() - released_; }
  std::optional<std::uint32_t> frame_to_reuse(const Pages& owner, std::size_t page);
  std::optional<std::uint32_t> next_evictable_frame();
  void evict(std::uint32_t frame, Lock& lock);
  void hold(std::uint32_t frame);
  void drop_holds();

  mutable std::mutex mutex_;
  std::size_t max_frames_;
  std::atomic<std::size_t> set_aside_ = 0;  // bytes
  std::size_t released_ = 0;                // frames whose memory went back to the system
  std::size_t pinned_ = 0;  // frames that are being written, which do not count against the limit
  std::vector<Frame> frames_;
  std::vector<std::uint32_t> free_frames_;
  std::size_t next_to_evict_ = 0;

  std::bitset<kMaxSeats> taken_seats_ = 1;
  std::array<std::vector<std::uint32_t>, kMaxSeats> held_;  // frames; some have since been reused

  // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would touch all of a block at once
  std::vector<std::unique_ptr<std::byte[]>> blocks_;
  std::size_t unused_in_block_ = 0;  // frames

  std::unique_ptr<PageFile> file_;
};

/// The pages of one table. Any function but `truncate` and `discard` throws TemporaryFileError if
/// the file fails.
class Pages {
 public:
  explicit Pages(std::shared_ptr<Pager> pager) : pager_(std::move(pager)) {}
  Pages(Pages&& other) noexcept;
  Pages& operator=(Pages&& other) noexcept;
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { truncate(0); }

  [[nodiscard]] const std::shared_ptr<Pager>& pager() const { return pager_; }

  /// The bytes are valid until this thread next uses any table of the pager.
  [[nodiscard, gnu::always_inline]] const std::byte* read(std::size_t page) const {
    const View& view = views_[page];
    if (!view.is_held[current_seat]) [[unlikely]] {
      return hold(page);
    }
    return view.data;
  }
  /// The bytes are valid until another of these pages is written. `page` may be the next new one.
  std::byte* write(std::size_t page);

  /// Frees a page that will not be used again.
  void discard(std::size_t page);
  void truncate(std::size_t count);

 private:
  friend class Pager;
  static constexpr std::uint32_t kNone = UINT32_MAX;

  struct View {
    std::byte* data = nullptr;  // null if the page is not in memory
    std::array<bool, kMaxSeats> is_held{};
  };
  struct Place {
    std::uint32_t frame = kNone;
    std::uint32_t slot = kNone;  // in the file
    bool is_changed = false;     // since it was last in the file
  };

  std::byte* hold(std::size_t page) const;
  void load(std::size_t page, Pager::Lock& lock) const;
  void free(std::size_t page);
  void unpin();
  [[nodiscard]] bool can_evict(std::size_t page) const;

  std::shared_ptr<Pager> pager_;
  mutable std::vector<View> views_;
  mutable std::vector<Place> places_;
  mutable std::array<std::uint32_t, kMaxSeats> last_loaded_{};
  std::size_t pinned_ = kNone;  // the page that was last written
};

}  // namespace laptime
