#include "laptime/base/pager.h"

#include <sys/mman.h>

#include <bit>
#include <cstdlib>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/io/temporary.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// This holds the tables of a few hundred megabytes of JSON. More saves little time, since most
// tables are read from front to back, and the system caches the file.
constexpr std::uint32_t kDefaultTableMegabytes = 48;

// A small trace takes its frames one at a time. A larger one takes them in blocks, which are large
// enough for the allocator to give them huge pages.
constexpr std::size_t kSingleFrames = 256;
constexpr std::size_t kFramesPerBlock = 256;
constexpr std::size_t kSpareFrames = 64;

std::size_t table_memory_limit() {
  std::optional<std::uint32_t> megabytes = kDefaultTableMegabytes;
  const char* setting = std::getenv("LAPTIME_TABLE_MB");
  if (setting != nullptr && *setting != '\0') megabytes = parse_number<std::uint32_t>(setting);
  if (!megabytes) {
    throw Error("LAPTIME_TABLE_MB is '" + std::string(setting) + "', and not a whole number");
  }
  return std::size_t{*megabytes} << 20U;
}

}  // namespace

Pager::Pager() : Pager(table_memory_limit()) {}

Pager::Pager(std::size_t max_bytes)
    : max_frames_(std::max<std::size_t>(max_bytes / kPageBytes, 1)) {}

Pager::~Pager() = default;

void Pager::add_frame() {
  const std::size_t block_frames = frames_.size() < kSingleFrames ? 1 : kFramesPerBlock;
  if (unused_in_block_ == 0) {
    // NOLINTNEXTLINE(*-avoid-c-arrays)
    blocks_.push_back(std::make_unique_for_overwrite<std::byte[]>(block_frames * kPageBytes));
    unused_in_block_ = block_frames;
  }
  const std::size_t position = block_frames - unused_in_block_--;
  free_frames_.push_back(static_cast<std::uint32_t>(frames_.size()));
  frames_.push_back({&blocks_.back()[position * kPageBytes]});
}

/// Of a table that is being walked in order, a page a little behind is the least likely to be
/// wanted again, and its frame is still in the processor's cache. Otherwise, frames take turns.
std::uint32_t Pager::frame_to_reuse(const Pages& owner, std::size_t page) {
  constexpr std::size_t kPagesBehind = 2;
  if (page >= kPagesBehind && page == owner.last_loaded_ + 1 &&
      owner.can_evict(page - kPagesBehind)) {
    return owner.places_[page - kPagesBehind].frame;
  }
  return next_evictable_frame();
}

std::uint32_t Pager::next_evictable_frame() {
  while (true) {
    next_to_evict_ = (next_to_evict_ + 1) % frames_.size();
    const Frame& frame = frames_[next_to_evict_];
    if (frame.owner != nullptr && frame.owner->can_evict(frame.page)) {
      return static_cast<std::uint32_t>(next_to_evict_);
    }
  }
}

std::size_t Pager::allowed_frames() const {
  // A sort needs the last quarter.
  return max_frames_ - std::min(set_aside_ / kPageBytes, max_frames_ * 3 / 4) + pinned_;
}

/// A frame may be part of a block, so it cannot be freed, but the system can take its memory.
void Pager::release_frame() {
  if (free_frames_.empty()) {
    const Frame& used = frames_[next_evictable_frame()];
    used.owner->evict(used.page);
  }
  Frame& frame = frames_[free_frames_.back()];
  free_frames_.pop_back();
  frame.owner = nullptr;
  ++released_;
  const auto system_page = static_cast<std::size_t>(::getpagesize());
  const std::size_t lead = -std::bit_cast<std::uintptr_t>(frame.data) % system_page;
  ::madvise(frame.data + lead, (kPageBytes - lead) / system_page * system_page, MADV_DONTNEED);
}

std::uint32_t Pager::take_frame(const Pages& owner, std::size_t page) {
  // The number of pinned frames comes and goes, so a few more than are allowed are left alone.
  while (frames_.size() - released_ > allowed_frames() + kSpareFrames) release_frame();
  if (free_frames_.empty() && frames_.size() - released_ < allowed_frames()) add_frame();
  if (free_frames_.empty()) {
    const Frame& used = frames_[frame_to_reuse(owner, page)];
    used.owner->evict(used.page);
  }
  const std::uint32_t frame = free_frames_.back();
  free_frames_.pop_back();
  frames_[frame].owner = &owner;
  frames_[frame].page = page;
  return frame;
}

std::uint32_t Pager::take_slot() {
  if (!file_) file_ = std::make_unique<TemporaryFile>();
  if (free_slots_.empty()) return slots_++;
  const std::uint32_t slot = free_slots_.back();
  free_slots_.pop_back();
  return slot;
}

Pages::Pages(Pages&& other) noexcept {
  *this = std::move(other);
}

Pages& Pages::operator=(Pages&& other) noexcept {
  truncate(0);
  pager_ = other.pager_;  // it stays usable
  data_ = std::exchange(other.data_, {});
  places_ = std::exchange(other.places_, {});
  pinned_ = std::exchange(other.pinned_, kNone);
  for (const Place& place : places_) {
    if (place.frame != kNone) pager_->frames_[place.frame].owner = this;
  }
  return *this;
}

std::byte* Pages::load(std::size_t page) const {
  const std::uint32_t frame = pager_->take_frame(*this, page);
  Place& place = places_[page];
  last_loaded_ = page;
  place.frame = frame;
  data_[page] = pager_->frames_[frame].data;
  if (place.slot != kNone) {
    pager_->file_->read(place.slot * Pager::kPageBytes,
                        {reinterpret_cast<char*>(data_[page]), Pager::kPageBytes});
  }
  return data_[page];
}

void Pages::evict(std::size_t page) const {
  Place& place = places_[page];
  if (place.is_changed) {
    if (place.slot == kNone) place.slot = pager_->take_slot();
    pager_->file_->write(place.slot * Pager::kPageBytes,
                         {reinterpret_cast<const char*>(data_[page]), Pager::kPageBytes});
    place.is_changed = false;
  }
  pager_->free_frames_.push_back(std::exchange(place.frame, kNone));
  data_[page] = nullptr;
}

void Pages::unpin() {
  if (std::exchange(pinned_, kNone) != kNone) --pager_->pinned_;
}

std::byte* Pages::write(std::size_t page) {
  if (page == data_.size()) {
    data_.emplace_back();
    places_.emplace_back();
  }
  unpin();
  if (data_[page] == nullptr) load(page);
  places_[page].is_changed = true;
  pinned_ = page;
  ++pager_->pinned_;
  return data_[page];
}

void Pages::discard(std::size_t page) {
  if (page == pinned_) unpin();
  const Place place = std::exchange(places_[page], {});
  if (place.frame != kNone) pager_->free_frames_.push_back(place.frame);
  if (place.slot != kNone) pager_->free_slots_.push_back(place.slot);
  data_[page] = nullptr;
}

void Pages::truncate(std::size_t count) {
  while (data_.size() > count) {
    discard(data_.size() - 1);
    data_.pop_back();
    places_.pop_back();
  }
}

}  // namespace laptime
