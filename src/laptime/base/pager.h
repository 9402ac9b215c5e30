// Keeps the pages of large tables within a limit of memory, and the rest in a temporary file. A
// mapped file would count against a limit on address space, and a full disk would raise SIGBUS.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace laptime {

class Pages;
class TemporaryFile;

/// The memory that a set of tables shares. The file is made only when they outgrow it. Reading a
/// table can move another's pages, so only one thread at a time may use any of them.
class Pager {
 public:
  static constexpr std::size_t kPageBytes = std::size_t{64} << 10U;

  /// The limit is LAPTIME_TABLE_MB. Throws if that is set, and is no number.
  Pager();
  explicit Pager(std::size_t max_bytes);
  Pager(const Pager&) = delete;
  Pager& operator=(const Pager&) = delete;
  ~Pager();

  /// Counts other memory against the limit, up to a share of it. No page moves until a table next
  /// needs one.
  void set_aside(std::size_t bytes) { set_aside_ += bytes; }

  [[nodiscard]] bool has_spilled() const { return file_ != nullptr; }

 private:
  friend class Pages;

  /// The memory for one page.
  struct Frame {
    std::byte* data;
    const Pages* owner = nullptr;
    std::size_t page = 0;
  };

  std::uint32_t take_frame(const Pages& owner, std::size_t page);
  std::uint32_t frame_to_reuse(const Pages& owner, std::size_t page);
  [[nodiscard]] std::size_t allowed_frames() const;
  std::uint32_t next_evictable_frame();
  void add_frame();
  void release_frame();
  std::uint32_t take_slot();

  std::size_t max_frames_;
  std::size_t set_aside_ = 0;  // bytes
  std::size_t released_ = 0;   // frames whose memory went back to the system
  std::size_t pinned_ = 0;  // frames that are being written, which do not count against the limit
  std::vector<Frame> frames_;
  std::vector<std::uint32_t> free_frames_;
  std::size_t next_to_evict_ = 0;

  // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would touch all of a block at once
  std::vector<std::unique_ptr<std::byte[]>> blocks_;
  std::size_t unused_in_block_ = 0;  // frames

  std::unique_ptr<TemporaryFile> file_;
  std::uint32_t slots_ = 0;  // the pages that the file has room for
  std::vector<std::uint32_t> free_slots_;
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

  /// The bytes are valid until any table of the pager is next used.
  [[nodiscard]] const std::byte* read(std::size_t page) const {
    const std::byte* data = data_[page];
    if (data == nullptr) [[unlikely]] {
      return load(page);
    }
    return data;
  }
  /// The bytes are valid until another of these pages is written. `page` may be the next new one.
  std::byte* write(std::size_t page);

  /// Frees a page that will not be used again.
  void discard(std::size_t page);
  void truncate(std::size_t count);

 private:
  friend class Pager;
  static constexpr std::uint32_t kNone = UINT32_MAX;

  struct Place {
    std::uint32_t frame = kNone;
    std::uint32_t slot = kNone;  // in the file
    bool is_changed = false;     // since it was last in the file
  };

  std::byte* load(std::size_t page) const;
  void evict(std::size_t page) const;
  void unpin();
  [[nodiscard]] bool can_evict(std::size_t page) const {
    return page < data_.size() && data_[page] != nullptr && page != pinned_;
  }

  std::shared_ptr<Pager> pager_;
  mutable std::vector<std::byte*> data_;  // null where a page is not in memory
  mutable std::vector<Place> places_;
  mutable std::size_t last_loaded_ = kNone;
  std::size_t pinned_ = kNone;  // the page that was last written
};

}  // namespace laptime
