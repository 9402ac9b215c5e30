#include "laptime/measure/run/child.h"

#include <fcntl.h>
#include <poll.h>
#include <re2/re2.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/measure/run/keeper.h"

namespace laptime {
namespace {

constexpr std::size_t kLongestSecret = 4096;
constexpr std::size_t kLongestPendingLine = std::size_t{1} << 20U;

std::vector<std::string> assignments(const Variables& variables) {
  std::vector<std::string> all;
  all.reserve(variables.size());
  for (const auto& [name, value] : variables) all.emplace_back(name).append("=").append(value);
  return all;
}

}  // namespace

CommandLog::CommandLog(std::string path, Secrets secrets, bool echo)
    : path_(std::move(path)), secrets_(std::move(secrets)), echo_(echo) {
  open();
}

void CommandLog::open() {
  file_.emplace(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666),
                (path_ + ": cannot be written").c_str());
}

void CommandLog::set_aside(const std::string& path) {
  if (::rename(path_.c_str(), path.c_str()) != 0) {
    throw_system_error((path + ": cannot be written").c_str());
  }
  open();
}

void CommandLog::add(std::string_view text) {
  const std::size_t whole = text.find_last_of("\r\n") + 1;
  pending_ += text.substr(0, whole);
  // A key's lines are known for what they are only beside its first.
  if (whole > 0 && !ends_inside_key(pending_)) flush();
  pending_ += text.substr(whole);
  if (pending_.size() <= kLongestPendingLine) return;
  // It is cut at a space if it can be, so that no secret is cut in two and missed.
  const std::size_t space = pending_.rfind(' ', pending_.size() - kLongestSecret);
  const std::size_t cut = space == std::string::npos ? pending_.size() - kLongestSecret : space + 1;
  write(pending_.substr(0, cut));
  pending_.erase(0, cut);
}

void CommandLog::flush() {
  write(std::exchange(pending_, ""));
}

void CommandLog::write(std::string lines) {
  static const RE2 memory(
      R"((?i)out of memory|OutOfMemory|RESOURCE_EXHAUSTED|std::bad_alloc|\bMemoryError\b|Cannot allocate memory|)"
      "can't allocate memory|STATUS_ALLOC_FAILED|OUT_OF_MEMORY|oom[-_]kill",
      RE2::Latin1);
  static const RE2 lack(
      "ModuleNotFoundError|No module named|error while loading shared libraries|Found no NVIDIA "
      "driver|"
      "No (CUDA|HIP) GPUs are available|no CUDA-capable device|not compiled with CUDA|Unable to "
      "initialize backend",
      RE2::Latin1);
  static const RE2 disk("No space left on device|Disk quota exceeded", RE2::Latin1);
  lines = secrets_.remove_from(lines);
  naming_file(path_, [&] { write_all(file_->get(), lines); });
  if (echo_) echo_ = std::fwrite(lines.data(), 1, lines.size(), stderr) == lines.size();
  for (const std::string_view line : split(lines, '\n')) {
    if (trim(line).empty()) continue;
    last_line = trim(line).substr(0, 1000);
    if (memory_line.empty() && RE2::PartialMatch(line, memory)) memory_line = last_line;
    if (RE2::PartialMatch(line, lack)) lack_line = last_line;
    if (RE2::PartialMatch(line, disk)) disk_line = last_line;
    if (watch) watch(line);
  }
}

Child::Child(const std::vector<std::string>& command, const Variables& variables,
             const std::string& directory, CommandLog& log)
    : log_(&log),
      keeper_(start_keeper({command, assignments(variables), directory, output_.writer->get(),
                            news_.writer->get()})) {
  output_.writer.reset();
  news_.writer.reset();
  ::fcntl(output_.reader->get(), F_SETFL, O_NONBLOCK);
}

Child::~Child() {
  log_ = nullptr;  // which may be what failed
  stop();
}

void Child::stop() {
  if (!done_) ::kill(keeper_, SIGTERM);
  while (!done_) pump();
}

void Child::pump(Child* other) {
  std::vector<Child*> children;
  std::vector<pollfd> watched;
  for (Child* child : {this, other}) {
    if (child == nullptr || child->done_) continue;
    children.push_back(child);
    watched.push_back({child->output_.reader->get(), POLLIN, 0});
    watched.push_back({child->news_.reader->get(), POLLIN, 0});
  }
  if (::poll(watched.data(), watched.size(), 50) <= 0) return;
  for (std::size_t i = 0; i < children.size(); ++i) {
    if (watched[2 * i].revents != 0) children[i]->take_output();
    if (watched[2 * i + 1].revents != 0) children[i]->take_news();
  }
}

void Child::take_output() {
  std::string text;
  read_some(output_.reader->get(), text);
  if (log_ != nullptr) log_->add(text);
}

void Child::take_news() {
  if (read_some(news_.reader->get(), told_)) return;
  done_ = true;
  int status = 0;
  while (::waitpid(keeper_, &status, 0) < 0 && errno == EINTR) {
  }
  // If the keeper itself was killed, the command's group is what can still be found.
  if (const auto pid = told("pid"); WIFSIGNALED(status) && pid > 1) {
    ::kill(-static_cast<pid_t>(*pid), SIGKILL);
  }
  std::string text;
  while (read_some(output_.reader->get(), text) && text.size() < 16 * kLongestPendingLine) {
  }
  if (log_ == nullptr) return;
  log_->add(text);
  log_->flush();
}

std::optional<std::int64_t> Child::told(std::string_view what) const {
  for (std::string_view line : split(told_, '\n')) {
    if (consume(line, what)) return parse_number<std::int64_t>(trim(line));
  }
  return std::nullopt;
}

Ending Child::ending() const {
  Ending ending{static_cast<int>(told("errno").value_or(0))};
  if (ending.start_error != 0) return ending;
  if (const auto status = told("status")) ending.status = static_cast<int>(*status);
  if (const auto time = told("ns")) ending.wall = Nanos{*time};
  return ending;
}

}  // namespace laptime
