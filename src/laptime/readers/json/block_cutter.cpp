#include "laptime/readers/json/block_cutter.h"

#include <cstring>

#include "laptime/base/text.h"

namespace laptime::json {
namespace {

/// Returns the offset just past the comma of the last `} , { "` in `text`, or 0 if there is none.
std::size_t last_cut(std::string_view text) {
  std::size_t end = text.size();
  while (const void* found = memrchr(text.data(), '{', end)) {
    end = static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
    if (!trim_front(text.substr(end + 1)).starts_with('"')) continue;
    const std::string_view before = trim_back(text.substr(0, end));
    if (before.ends_with(',') && trim_back(before.substr(0, before.size() - 1)).ends_with('}')) {
      return before.size();
    }
  }
  return 0;
}

}  // namespace

void TextBlock::reserve(std::size_t size) {
  // Blocks vary a little in size, and the extra sixteenth saves growing the buffer for each.
  if (buffer_.size() < size + kPadding) buffer_.resize(size + size / 16 + kPadding);
}

void TextBlock::assign(std::string_view text) {
  reserve(text.size());
  size_ = text.copy(buffer_.data(), text.size());
}

std::string_view TextBlock::terminated() {
  std::memset(&buffer_[size_], ' ', kPadding);
  buffer_[size_] = ':';
  return {buffer_.data(), size_ + 1};
}

bool BlockCutter::next(TextBlock& block) {
  block.reserve(carried_.size() + block_size_);
  block.assign(carried_);
  block.size_ += source_.read({&block.buffer_[block.size_], block_size_});
  const std::size_t cut = last_cut(block.text());
  const bool found_cut = cut > 0;
  carried_.clear();
  if (found_cut) {
    carried_ = block.text().substr(cut);
    block.size_ = cut;
  }
  block.between_cuts_ = after_cut_ && found_cut;
  block.ends_at_cut_ = found_cut;
  after_cut_ = found_cut;
  return block.size_ > 0;
}

}  // namespace laptime::json
