#include "laptime/base/io/temporary.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "laptime/base/io/source.h"

namespace laptime {
namespace {

std::string temporary_root() {
  const char* parent = std::getenv("TMPDIR");
  return parent != nullptr && *parent != '\0' ? parent : "/tmp";
}

/// Takes the reason from errno.
[[noreturn]] void throw_temporary_error(const char* action) {
  const std::string reason = std::generic_category().message(errno);
  throw TemporaryFileError(fmt::format("cannot {} in {}: {}; set TMPDIR to a folder that has room",
                                       action, temporary_root(), reason));
}

int open_nameless() {
  int file = ::open(temporary_root().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file >= 0) return file;
  // Some file systems, such as NFS, need the file to have a name for a moment.
  std::string path = temporary_root() + "/laptime-XXXXXX";
  file = ::mkostemp(path.data(), O_CLOEXEC);
  if (file < 0) throw_temporary_error("make a temporary file");
  ::unlink(path.c_str());
  return file;
}

}  // namespace

TemporaryFile::TemporaryFile() : file_(open_nameless(), "") {}

void TemporaryFile::read(std::uint64_t offset, std::span<char> bytes) const {
  if (read_at(file_.get(), offset, bytes) != std::ssize(bytes)) {
    throw_temporary_error("read a temporary file");
  }
}

void TemporaryFile::write(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        ::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_temporary_error("write a temporary file");
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset += static_cast<std::size_t>(count);
  }
}

TemporaryFolder::TemporaryFolder()
    : root_(std::filesystem::absolute(temporary_root() + "/laptime-XXXXXX")) {
  if (::mkdtemp(root_.data()) == nullptr) throw_temporary_error("make a temporary folder");
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

void TemporaryFolder::store(const std::string& name, Source& source) const {
  std::ofstream file(path(name), std::ios::binary);
  std::string chunk(std::size_t{1} << 20U, '\0');
  while (file) {
    const std::size_t count = source.read(chunk);
    if (count == 0) break;
    file.write(chunk.data(), static_cast<std::streamsize>(count));
  }
  if (!file.flush()) throw_temporary_error("write a temporary file");
}

}  // namespace laptime
