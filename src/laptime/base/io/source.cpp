#include "laptime/base/io/source.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "laptime/base/error.h"
#include "laptime/base/io/descriptor.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

/// Enough of a stream to tell its format.
constexpr std::size_t kHeadSize = 4096;

int open_for_reading(const std::string& path) {
  if (path == "-") return ::dup(STDIN_FILENO);
  return ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
}

class FileSource final : public Source {
 public:
  FileSource(const std::string& path, Progress progress)
      : file_(open_for_reading(path), "cannot be opened"), progress_(std::move(progress)) {
    struct stat status {};
    if (::fstat(file_.get(), &status) != 0) throw_system_error("cannot be read");
    if (S_ISDIR(status.st_mode)) throw Error("is a folder; name a file in it");
    if (S_ISREG(status.st_mode)) size_ = static_cast<std::uint64_t>(status.st_size);
    if (size_ && path != "-") path_ = path;
  }

  std::size_t read(std::span<char> buffer) override {
    std::size_t filled = 0;
    while (filled < buffer.size() && !ended_) {
      const ssize_t count = ::read(file_.get(), &buffer[filled], buffer.size() - filled);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw_system_error("cannot be read");
      ended_ = count == 0;
      filled += static_cast<std::size_t>(count);
    }
    report(filled);
    return filled;
  }

  std::optional<FileRange> claim(std::size_t size) override {
    // Standard input may be a file that was partly read, so the count of bytes done is no guide.
    const off_t position = size_ ? ::lseek(file_.get(), 0, SEEK_CUR) : -1;
    if (position < 0 || static_cast<std::uint64_t>(position) + size > size_) return std::nullopt;
    if (::lseek(file_.get(), static_cast<off_t>(size), SEEK_CUR) < 0) return std::nullopt;
    report(size);
    return FileRange{file_.get(), static_cast<std::uint64_t>(position)};
  }

  [[nodiscard]] std::string file() const override { return path_; }

 private:
  void report(std::size_t bytes) {
    done_ += bytes;
    if (progress_) progress_(done_, size_);
  }

  Descriptor file_;
  std::string path_;
  Progress progress_;
  std::optional<std::uint64_t> size_;
  std::uint64_t done_ = 0;
  bool ended_ = false;
};

class MemorySource final : public Source {
 public:
  explicit MemorySource(std::string_view bytes) : bytes_(bytes) {}

  std::size_t read(std::span<char> buffer) override {
    const std::size_t count = bytes_.copy(buffer.data(), buffer.size());
    bytes_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view bytes_;
};

}  // namespace

void FileRange::read(std::span<char> buffer) const {
  read_exactly(descriptor, offset, buffer);
}

std::unique_ptr<Source> open_file(const std::string& path, Progress progress) {
  return std::make_unique<FileSource>(path, std::move(progress));
}

std::unique_ptr<Source> open_memory(std::string_view bytes) {
  return std::make_unique<MemorySource>(bytes);
}

PeekedSource::PeekedSource(std::unique_ptr<Source> source)
    : source_(std::move(source)), head_(read_up_to(*source_, kHeadSize)) {}

void PeekedSource::skip(std::string_view prefix) {
  if (!head_.starts_with(prefix)) return;
  head_.erase(0, prefix.size());
  skipped_ = true;
}

std::size_t PeekedSource::read(std::span<char> buffer) {
  const std::size_t count = head_.copy(buffer.data(), buffer.size(), position_);
  position_ += count;
  if (count == buffer.size()) return count;
  return count + source_->read(buffer.subspan(count));
}

std::optional<FileRange> PeekedSource::claim(std::size_t size) {
  if (position_ < head_.size()) return std::nullopt;
  return source_->claim(size);
}

std::string read_up_to(Source& source, std::size_t limit) {
  constexpr std::size_t kFirstSize = 4096;
  constexpr std::size_t kMaxStep = std::size_t{1} << 20U;
  std::string text;
  while (text.size() < limit) {
    const std::size_t size = text.size();
    text.resize(size + std::min(std::clamp(size, kFirstSize, kMaxStep), limit - size));
    const std::size_t filled = size + source.read(std::span(text).subspan(size));
    if (filled == text.size()) continue;
    text.resize(filled);
    break;
  }
  return text;
}

std::string read_all(Source& source, std::size_t limit) {
  std::string text = read_up_to(source, limit);
  if (text.size() == limit && !read_up_to(source, 1).empty()) {
    throw Error("is over the limit of " + format_bytes(static_cast<double>(limit)));
  }
  return text;
}

}  // namespace laptime
