#include "laptime/base/io/seekable.h"

#include <fcntl.h>

#include "laptime/base/io/descriptor.h"
#include "laptime/base/io/temporary.h"

namespace laptime {
namespace {

/// A larger stream goes to a temporary file, since many may be open at once.
constexpr std::size_t kMaxInMemory = std::size_t{16} << 20U;
constexpr std::size_t kWindowSize = std::size_t{128} << 10U;

}  // namespace

Seekable::Seekable(Source& source) : path_(source.file()) {
  while (path_.empty()) {
    const std::size_t room = std::max<std::size_t>(size_, 4096);
    window_.resize(size_ + room);
    const std::size_t count = source.read({&window_[size_], room});
    size_ += count;
    window_.resize(size_);
    if (count < room) return;
    if (size_ < kMaxInMemory) continue;
    folder_ = std::make_unique<TemporaryFolder>();
    path_ = folder_->store("unpacked", window_, source);
    std::string().swap(window_);  // frees its memory
  }
  file_ =
      std::make_unique<Descriptor>(::open(path_.c_str(), O_RDONLY | O_CLOEXEC), "cannot be opened");
  const off_t end = ::lseek(file_->get(), 0, SEEK_END);
  if (end < 0) throw_system_error("cannot be read");
  size_ = static_cast<std::uint64_t>(end);
}

Seekable::~Seekable() = default;

/// Fills all of `bytes` from the file, starting at `offset`.
void Seekable::fill(std::string& bytes, std::uint64_t offset) const {
  for (std::size_t filled = 0; filled < bytes.size();) {
    const ssize_t more = ::pread(file_->get(), &bytes[filled], bytes.size() - filled,
                                 static_cast<off_t>(offset + filled));
    if (more < 0 && errno == EINTR) continue;
    if (more < 0) throw_system_error("cannot be read");
    if (more == 0) throw Error("grew shorter while it was being read");
    filled += static_cast<std::size_t>(more);
  }
}

std::string Seekable::copy(std::uint64_t offset, std::size_t count) const {
  offset = std::min(offset, size_);
  if (!file_) return window_.substr(offset, count);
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
