#include "laptime/io/output.h"

#include <fcntl.h>

#include <filesystem>

#include "laptime/io/descriptor.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFailure = "cannot be written";

void write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = ::write(descriptor, content.data(), content.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error(kFailure);
    content.remove_prefix(static_cast<std::size_t>(count));
  }
}

fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : target;
}

void replace_file(const fs::path& target, const fs::file_status& old, std::string_view content) {
  const std::string temporary = target.string() + ".tmp" + std::to_string(::getpid());
  const Descriptor file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666),
                        kFailure);
  try {
    std::error_code ignored;  // some file systems have no permissions to keep
    if (fs::exists(old)) fs::permissions(temporary, old.permissions(), ignored);
    write_all(file.get(), content);
    if (::fsync(file.get()) != 0 || ::rename(temporary.c_str(), target.c_str()) != 0) {
      throw_system_error(kFailure);
    }
  } catch (const Error&) {
    ::unlink(temporary.c_str());
    throw;
  }
}

}  // namespace

void write_file(const std::string& path, std::string_view content) {
  const bool to_stdout = path == "-" || path == "/dev/stdout";
  try {
    std::error_code absent;
    if (to_stdout) {
      write_all(STDOUT_FILENO, content);
    } else if (const auto old = fs::status(path, absent); fs::is_other(old)) {
      write_all(Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC), kFailure).get(), content);
    } else {
      replace_file(resolved(path), old, content);
    }
  } catch (const Error& error) {
    throw Error((to_stdout ? "standard output" : path) + ": " + error.what());
  }
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent) || resolved(a) == resolved(b);
}

}  // namespace laptime
