#include "laptime/base/io/seekable.h"

#include <fcntl.h>

#include <utility>

#include "laptime/base/io/descriptor.h"
#include "laptime/base/io/temporary.h"

namespace laptime {
namespace {

/// A larger stream goes to a temporary file, since many may be open at once.
constexpr std::size_t kMaxInMemory = std::size_t{16} << 20U;
constexpr std::size_t kWindowSize = std::size_t{256} << 10U;

}  // namespace

Seekable::Seekable(Source& source) : path_(source.file()) {
  if (path_.empty()) {
    window_ = read_up_to(source, kMaxInMemory);
    size_ = window_.size();
    if (size_ == kMaxInMemory) spill(source);
    return;
  }
  file_ =
      std::make_unique<Descriptor>(::open(path_.c_str(), O_RDONLY | O_CLOEXEC), "cannot be opened");
  const off_t end = ::lseek(file_->get(), 0, SEEK_END);
  if (end < 0) throw_system_error("cannot be read");
  size_ = static_cast<std::uint64_t>(end);
}

Seekable::~Seekable() = default;

/// Moves what has been read, and the rest of `source`, into a temporary file.
void Seekable::spill(Source& source) {
  unpacked_ = std::make_unique<TemporaryFile>();
  unpacked_->write(0, std::exchange(window_, {}));
  std::string chunk(kWindowSize, '\0');
  while (const std::size_t count = source.read(chunk)) {
    unpacked_->write(size_, {chunk.data(), count});
    size_ += count;
  }
}

/// Fills all of `bytes`, starting at `offset`.
void Seekable::fill(std::span<char> bytes, std::uint64_t offset) const {
  if (unpacked_) {
    unpacked_->read(offset, bytes);
  } else if (file_) {
    read_exactly(file_->get(), offset, bytes);
  } else {
    window_.copy(bytes.data(), bytes.size(), offset);
  }
}

std::size_t Seekable::copy(std::uint64_t offset, std::span<char> bytes) const {
  offset = std::min(offset, size_);
  bytes = bytes.first(std::min(bytes.size(), size_ - offset));
  fill(bytes, offset);
  return bytes.size();
}

std::string Seekable::copy(std::uint64_t offset, std::size_t count) const {
  offset = std::min(offset, size_);
  std::string bytes(std::min(count, size_ - offset), '\0');
  fill(bytes, offset);
  return bytes;
}

std::string_view Seekable::read(std::uint64_t offset, std::size_t count) {
  offset = std::min(offset, size_);
  count = std::min(count, size_ - offset);
  if (offset < window_start_ || offset + count > window_start_ + window_.size()) {
    window_start_ = offset;
    window_.resize(std::min(std::max(count, kWindowSize), size_ - offset));
    fill(window_, offset);
  }
  return std::string_view(window_).substr(offset - window_start_, count);
}

}  // namespace laptime
