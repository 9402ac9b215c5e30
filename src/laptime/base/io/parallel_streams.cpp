#include "laptime/base/io/parallel_streams.h"

#include <utility>

namespace laptime {
namespace {

// Each thread may hold this much. A compressed trace of a few hundred megabytes fits.
constexpr std::size_t kMaxHeldBytes = std::size_t{16} << 20U;

/// A stream whose start, or whole, was read into memory.
class HeldSource final : public Source {
 public:
  explicit HeldSource(std::unique_ptr<Source> source)
      : rest_(std::move(source)), held_(read_up_to(*rest_, kMaxHeldBytes)) {
    if (held_.size() < kMaxHeldBytes) damage_ = std::exchange(rest_, nullptr)->warnings();
  }

  [[nodiscard]] bool is_whole() const { return rest_ == nullptr; }

  std::size_t read(std::span<char> buffer) override {
    const std::size_t count = held_.copy(buffer.data(), buffer.size(), position_);
    position_ += count;
    if (count == buffer.size()) return count;
    is_held_read_ = true;
    return is_whole() ? count : count + rest_->read(buffer.subspan(count));
  }

  /// As with any stream, damage at the end is met only by a reader that gets there.
  [[nodiscard]] Warnings warnings() const override {
    if (!is_held_read_) return {};
    return is_whole() ? damage_ : rest_->warnings();
  }

 private:
  std::unique_ptr<Source> rest_;
  std::string held_;
  std::size_t position_ = 0;
  bool is_held_read_ = false;
  Warnings damage_;
};

}  // namespace

void ParallelStreams::add(const std::string& name, std::unique_ptr<Source> stream,
                          bool is_independent) {
  if (handed_over_.contains(name)) wait();
  // This thread takes a stream itself when the others are busy, which bounds what is held.
  if (!is_independent || running_ + 1 >= threads_) {
    visit_(name, std::move(stream));
    return;
  }
  auto held = std::make_unique<HeldSource>(std::move(stream));
  if (!held->is_whole()) {
    visit_(name, std::move(held));
    return;
  }
  handed_over_.insert(name);
  ++running_;
  // A task is called as a constant, so it cannot give away a pointer that it holds directly.
  visits_.run([this, name, owned = std::make_shared<std::unique_ptr<Source>>(std::move(held))] {
    visit_(name, std::move(*owned));
    --running_;
  });
}

void ParallelStreams::wait() {
  visits_.wait();
  handed_over_.clear();
}

}  // namespace laptime
