#include "laptime/base/io/output.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>

#include "laptime/base/io/descriptor.h"
#include "laptime/base/io/text_file.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

constexpr const char* kWriteFailure = "cannot be written";

/// Returns the absolute path with links followed; or `path` as it is, if that fails.
fs::path resolve_path(const std::string& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return path;
  return target;
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : name_(path) {
  const bool to_stdout = path == "-" || path == "/dev/stdout";
  if (to_stdout) name_ = "standard output";
  with_error_prefix(name_, [&] {
    std::error_code ignored;  // it may be absent, and some file systems have no permissions to keep
    const fs::file_status old = fs::status(path, ignored);
    if (to_stdout) {
      file_ = std::make_unique<Descriptor>(::dup(STDOUT_FILENO), kWriteFailure);
      return;
    }
    if (fs::is_other(old)) {  // a pipe or a device
      file_ =
          std::make_unique<Descriptor>(::open(path.c_str(), O_WRONLY | O_CLOEXEC), kWriteFailure);
      return;
    }
    target_ = resolve_path(path);
    temporary_ = target_ + ".tmp" + std::to_string(::getpid());
    file_ = std::make_unique<Descriptor>(
        ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), kWriteFailure);
    if (fs::exists(old)) fs::permissions(temporary_, old.permissions(), ignored);
  });
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view content) {
  with_error_prefix(name_, [&] { write_all(file_->get(), content); });
}

void OutputFile::commit() {
  if (temporary_.empty()) return;
  with_error_prefix(name_, [&] {
    if (::fsync(file_->get()) != 0 || ::rename(temporary_.c_str(), target_.c_str()) != 0) {
      throw_system_error(kWriteFailure);
    }
  });
  temporary_.clear();
}

void write_file(const std::string& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

void check_writable(const std::string& path) {
  std::error_code absent;
  if (path == "-" || fs::is_other(path, absent)) return;
  const OutputFile trial(path);
}

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw Error(path + ": cannot be made: " + error.message());
}

std::string unused_path(const std::string& path,
                        const std::function<bool(const std::string&)>& may_replace) {
  const fs::path wanted = path;
  fs::path candidate = wanted;
  for (int number = 2;; ++number) {
    std::error_code absent;
    const bool is_free = !fs::exists(fs::symlink_status(candidate, absent));
    if (is_free || (may_replace && may_replace(candidate))) return candidate;
    candidate.replace_filename(
        fmt::format("{}-{}{}", wanted.stem().string(), number, wanted.extension().string()));
  }
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent) || resolve_path(a) == resolve_path(b);
}

}  // namespace laptime
