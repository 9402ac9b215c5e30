#include "laptime/base/pager.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/page_file.h"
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
constexpr std::size_t kMinLargeFrames = 128;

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

std::optional<std::size_t> Pager::reserve_seat(std::size_t max_threads) {
  const Lock lock(mutex_);
  if (taken_seats_.count() >= std::min(max_threads, kMaxSeats)) return std::nullopt;
  drop_holds();  // this thread's share is about to shrink
  std::size_t seat = 0;
  while (taken_seats_[seat]) ++seat;
  taken_seats_[seat] = true;
  return seat;
}

Pager::Seat::~Seat() {
  const Lock lock(pager_.mutex_);
  pager_.drop_holds();
  pager_.taken_seats_[std::exchange(current_seat, outer_)] = false;
}

bool Pager::has_spilled() const {
  const Lock lock(mutex_);
  return file_ != nullptr;
}

bool Pager::is_large() const {
  const Lock lock(mutex_);
  return file_ != nullptr || frames_.size() >= kMinLargeFrames;
}

void Pager::drop_holds() {
  for (const std::uint32_t held : held_[current_seat]) {
    const Frame& frame = frames_[held];
    if (frame.owner != nullptr) frame.owner->views_[frame.page].is_held[current_seat] = false;
  }
  held_[current_seat].clear();
}

void Pager::hold(std::uint32_t frame) {
  // Half of the frames stay free of holds, for any thread to take.
  const std::size_t threads = taken_seats_.count();
  const std::size_t share = threads == 1 ? allowed_frames() : allowed_frames() / (2 * threads);
  if (held_[current_seat].size() > share) drop_holds();
  held_[current_seat].push_back(frame);
  frames_[frame].owner->views_[frames_[frame].page].is_held[current_seat] = true;
}

std::uint32_t Pager::add_frame() {
  const std::size_t block_frames = frames_.size() < kSingleFrames ? 1 : kFramesPerBlock;
  if (unused_in_block_ == 0) {
    // NOLINTNEXTLINE(*-avoid-c-arrays)
    blocks_.push_back(std::make_unique_for_overwrite<std::byte[]>(block_frames * kPageBytes));
    unused_in_block_ = block_frames;
  }
  const std::size_t position = block_frames - unused_in_block_--;
  frames_.push_back({&blocks_.back()[position * kPageBytes]});
  return static_cast<std::uint32_t>(frames_.size() - 1);
}

/// Of a table that is being walked in order, a page a little behind is the least likely to be
/// wanted again, and its frame is still in the processor's cache. Otherwise, frames take turns.
std::optional<std::uint32_t> Pager::frame_to_reuse(const Pages& owner, std::size_t page) {
  constexpr std::size_t kPagesBehind = 2;
  if (page >= kPagesBehind && page - 1 == owner.last_loaded_[current_seat] &&
      owner.can_evict(page - kPagesBehind)) {
    return owner.places_[page - kPagesBehind].frame;
  }
  return next_evictable_frame();
}

std::optional<std::uint32_t> Pager::next_evictable_frame() {
  for (std::size_t tried = 0; tried < frames_.size(); ++tried) {
    next_to_evict_ = (next_to_evict_ + 1) % frames_.size();
    const Frame& frame = frames_[next_to_evict_];
    if (frame.owner != nullptr && frame.owner->can_evict(frame.page)) return next_to_evict_;
  }
  return std::nullopt;
}

/// Afterwards the frame is the caller's.
void Pager::evict(std::uint32_t frame, Lock& lock) {
  const auto [data, owner, page] = frames_[frame];
  Pages::Place& place = owner->places_[page];
  if (place.is_changed && place.slot == Pages::kNone) {
    if (!file_) file_ = std::make_unique<PageFile>();
    place.slot = file_->take_slot();
  }
  frames_[frame].owner = nullptr;
  place.frame = Pages::kNone;
  Pages::View& view = owner->views_[page];
  view.data = nullptr;
  view.is_held[current_seat] = false;  // other threads read theirs without the lock
  if (std::exchange(place.is_changed, false)) file_->write(place.slot, {data, kPageBytes}, lock);
}

std::size_t Pager::allowed_frames() const {
  // A sort needs the last quarter.
  return max_frames_ - std::min(set_aside_ / kPageBytes, max_frames_ * 3 / 4) + pinned_;
}

/// A frame may be part of a block, so it cannot be freed, but the system can take its memory.
bool Pager::release_frame(Lock& lock) {
  if (free_frames_.empty()) {
    const std::optional<std::uint32_t> used = next_evictable_frame();
    if (!used) return false;
    evict(*used, lock);
    free_frames_.push_back(*used);
  }
  std::byte* data = frames_[free_frames_.back()].data;
  free_frames_.pop_back();
  ++released_;
  const auto system_page = static_cast<std::size_t>(::getpagesize());
  const std::size_t lead = -std::bit_cast<std::uintptr_t>(data) % system_page;
  ::madvise(data + lead, (kPageBytes - lead) / system_page * system_page, MADV_DONTNEED);
  return true;
}

std::uint32_t Pager::take_frame(const Pages& owner, std::size_t page, Lock& lock) {
  // The number of pinned frames comes and goes, so a few more than are allowed are left alone.
  while (live_frames() > allowed_frames() + kSpareFrames && release_frame(lock)) {
  }
  if (!free_frames_.empty()) {
    const std::uint32_t frame = free_frames_.back();
    free_frames_.pop_back();
    return frame;
  }
  if (live_frames() < allowed_frames()) return add_frame();
  const std::optional<std::uint32_t> used = frame_to_reuse(owner, page);
  if (!used) return add_frame();  // other threads hold them all
  evict(*used, lock);
  return *used;
}

Pages::Pages(Pages&& other) noexcept {
  *this = std::move(other);
}

Pages& Pages::operator=(Pages&& other) noexcept {
  truncate(0);
  pager_ = other.pager_;  // it stays usable
  const Pager::Lock lock(pager_->mutex_);
  views_ = std::exchange(other.views_, {});
  places_ = std::exchange(other.places_, {});
  pinned_ = std::exchange(other.pinned_, kNone);
  for (const Place& place : places_) {
    if (place.frame != kNone) pager_->frames_[place.frame].owner = this;
  }
  return *this;
}

/// Returns whether the page is in memory, and no other thread is using it.
bool Pages::can_evict(std::size_t page) const {
  const View& view = views_[page];
  const int own_holds = view.is_held[current_seat] ? 1 : 0;
  return view.data != nullptr && page != pinned_ &&
         std::ranges::count(view.is_held, true) == own_holds;
}

void Pages::load(std::size_t page, Pager::Lock& lock) const {
  if (views_[page].data != nullptr) return;
  const std::uint32_t frame = pager_->take_frame(*this, page, lock);
  std::byte* data = pager_->frames_[frame].data;
  Place& place = places_[page];
  last_loaded_[current_seat] = static_cast<std::uint32_t>(page);
  if (place.slot != kNone) pager_->file_->read(place.slot, {data, Pager::kPageBytes}, lock);
  if (place.frame != kNone) {
    pager_->free_frames_.push_back(frame);  // another thread loaded it meanwhile
    return;
  }
  place.frame = frame;
  views_[page].data = data;
  pager_->frames_[frame] = {data, this, page};
}

std::byte* Pages::hold(std::size_t page) const {
  Pager::Lock lock(pager_->mutex_);
  load(page, lock);
  pager_->hold(places_[page].frame);
  return views_[page].data;
}

void Pages::unpin() {
  if (std::exchange(pinned_, kNone) != kNone) --pager_->pinned_;
}

std::byte* Pages::write(std::size_t page) {
  Pager::Lock lock(pager_->mutex_);
  if (page == views_.size()) {
    views_.emplace_back();
    places_.emplace_back();
  }
  unpin();
  load(page, lock);
  places_[page].is_changed = true;
  pinned_ = page;
  ++pager_->pinned_;
  return views_[page].data;
}

void Pages::free(std::size_t page) {
  if (page == pinned_) unpin();
  const Place place = std::exchange(places_[page], {});
  views_[page] = {};
  if (place.slot != kNone) pager_->file_->free_slot(place.slot);
  if (place.frame == kNone) return;
  pager_->frames_[place.frame].owner = nullptr;
  pager_->free_frames_.push_back(place.frame);
}

void Pages::discard(std::size_t page) {
  const Pager::Lock lock(pager_->mutex_);
  free(page);
}

void Pages::truncate(std::size_t count) {
  if (views_.size() <= count) return;
  const Pager::Lock lock(pager_->mutex_);
  while (views_.size() > count) {
    free(views_.size() - 1);
    views_.pop_back();
    places_.pop_back();
  }
}

}  // namespace laptime
