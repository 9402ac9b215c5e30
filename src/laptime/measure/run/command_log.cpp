#include "laptime/measure/run/command_log.h"

#include <fcntl.h>
#include <re2/re2.h>

#include <cstdio>
#include <utility>

#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// A longer line is written in parts, so that output without line breaks cannot fill the memory.
constexpr std::size_t kMaxPendingBytes = std::size_t{1} << 20U;
// This much of such a line is held back, in case it ends in the first part of a secret.
constexpr std::size_t kMaxSecretBytes = 4096;
// A line is kept only to be quoted in a message, for which its beginning is enough.
constexpr std::size_t kMaxKeptLineBytes = 1000;

}  // namespace

CommandLog::CommandLog(std::string path, Secrets secrets, bool echo)
    : path_(std::move(path)), secrets_(std::move(secrets)), echo_(echo) {
  open();
}

void CommandLog::open() {
  const std::string failure = path_ + ": cannot be written";
  file_ = std::make_unique<Descriptor>(
      ::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), failure.c_str());
}

void CommandLog::rotate_to(const std::string& path) {
  const std::string failure = path + ": cannot be written";
  if (::rename(path_.c_str(), path.c_str()) != 0) throw_system_error(failure.c_str());
  open();
}

void CommandLog::add(std::string_view text) {
  if (const std::size_t last_break = text.find_last_of("\r\n"); last_break != std::string::npos) {
    pending_ += text.substr(0, last_break + 1);
    text.remove_prefix(last_break + 1);
    // The lines of a private key can be recognised only together with its first line.
    if (!ends_inside_key(pending_)) flush();
  }
  pending_ += text;
  if (pending_.size() <= kMaxPendingBytes) return;
  // The line is cut at a space if it has one, so that no secret is cut in two and missed.
  std::size_t cut = pending_.size() - kMaxSecretBytes;
  if (const std::size_t space = pending_.rfind(' ', cut); space != std::string::npos) {
    cut = space + 1;
  }
  write(std::string_view(pending_).substr(0, cut));
  pending_.erase(0, cut);
}

void CommandLog::flush() {
  write(std::exchange(pending_, ""));
}

void CommandLog::write(std::string_view text) {
  const std::string lines = secrets_.remove_from(text);
  with_error_prefix(path_, [&] { write_all(file_->get(), lines); });
  // If standard error is closed, the echo stops and the run continues.
  if (echo_ && std::fwrite(lines.data(), 1, lines.size(), stderr) != lines.size()) echo_ = false;
  for (const std::string_view line : split(lines, '\n')) {
    if (!trim(line).empty()) scan_line(line);
  }
}

void CommandLog::scan_line(std::string_view line) {
  static const RE2 out_of_memory(
      R"((?i)out of memory|OutOfMemory|RESOURCE_EXHAUSTED|std::bad_alloc|\bMemoryError\b|)"
      "Cannot allocate memory|can't allocate memory|STATUS_ALLOC_FAILED|OUT_OF_MEMORY|oom[-_]kill",
      RE2::Latin1);
  static const RE2 missing(
      "ModuleNotFoundError|No module named|error while loading shared libraries|"
      "Found no NVIDIA driver|No (CUDA|HIP) GPUs are available|no CUDA-capable device|"
      "not compiled with CUDA|Unable to initialize backend",
      RE2::Latin1);
  static const RE2 disk_full("No space left on device|Disk quota exceeded", RE2::Latin1);
  last_line = trim(line).substr(0, kMaxKeptLineBytes);
  if (out_of_memory_line.empty() && RE2::PartialMatch(line, out_of_memory)) {
    out_of_memory_line = last_line;
  }
  if (RE2::PartialMatch(line, missing)) missing_line = last_line;
  if (RE2::PartialMatch(line, disk_full)) disk_full_line = last_line;
  if (watch) watch(line);
}

}  // namespace laptime
