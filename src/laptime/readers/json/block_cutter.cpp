#include "laptime/readers/json/block_cutter.h"

#include <cstring>

#include "laptime/base/text.h"

namespace laptime::json {
namespace {

/// If the `{` at `brace` is that of a `} , { "`, returns the offset just past the comma; otherwise
/// 0.
std::size_t cut_before(std::string_view text, std::size_t brace) {
  if (!trim_front(text.substr(brace + 1)).starts_with('"')) return 0;
  const std::string_view before = trim_back(text.substr(0, brace));
  if (!before.ends_with(',')) return 0;
  if (!trim_back(before.substr(0, before.size() - 1)).ends_with('}')) return 0;
  return before.size();
}

}  // namespace

std::size_t first_cut(std::string_view text) {
  for (std::size_t at = text.find('{'); at != std::string_view::npos; at = text.find('{', at + 1)) {
    if (const std::size_t cut = cut_before(text, at)) return cut;
  }
  return 0;
}

std::size_t last_cut(std::string_view text) {
  std::size_t end = text.size();
  while (const void* found = memrchr(text.data(), '{', end)) {
    end = static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
    if (const std::size_t cut = cut_before(text, end)) return cut;
  }
  return 0;
}

std::span<char> TextBlock::resize(std::size_t size) {
  // Blocks vary a little in size, and the extra sixteenth saves growing the buffer for each.
  if (buffer_.size() < size + kPadding) buffer_.resize(size + size / 16 + kPadding);
  size_ = size;
  return {buffer_.data(), size};
}

void TextBlock::assign(std::string_view text) {
  size_ = 0;
  append(text);
}

void TextBlock::append(std::string_view text) {
  text.copy(resize(size_ + text.size()).last(text.size()).data(), text.size());
}

std::string_view TextBlock::pad() {
  std::memset(&buffer_[size_], 0, kPadding);
  return text();
}

std::string_view TextBlock::terminated() {
  std::memset(&buffer_[size_], ' ', kPadding);
  buffer_[size_] = ':';
  return {buffer_.data(), size_ + 1};
}

bool BlockCutter::next(TextBlock& block) {
  const std::span<char> room = block.resize(carried_.size() + block_size_);
  carried_.copy(room.data(), carried_.size());
  block.size_ = carried_.size() + source_.read(room.last(block_size_));
  const std::size_t cut = last_cut(block.text());
  const bool found_cut = cut > 0;
  carried_.clear();
  if (found_cut) {
    carried_ = block.text().substr(cut);
    block.size_ = cut;
  }
  block.ends_at_cut_ = found_cut;
  return block.size_ > 0;
}

}  // namespace laptime::json
