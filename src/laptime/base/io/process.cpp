#include "laptime/base/io/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "laptime/base/io/descriptor.h"

namespace laptime {
namespace {

std::optional<pid_t> spawn_program(std::vector<std::string>& arguments, int output, int errors) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const std::vector<char*> words = word_pointers(arguments);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure == ENOENT || failure == EACCES || failure == ENOTDIR) return std::nullopt;
  const std::string cannot = "needs " + arguments[0] + ", which cannot be run";
  errno = failure;
  if (failure != 0) throw_system_error(cannot.c_str());
  return child;
}

int wait_for_program(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw_system_error("lost a program that it ran");
  }
  return shell_status(status);
}

}  // namespace

std::optional<int> run_program(std::vector<std::string> arguments, const std::string& log) {
  const Descriptor file(::open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600),
                        "cannot keep a program's output");
  const std::optional<pid_t> child = spawn_program(arguments, file.get(), file.get());
  return child ? std::optional(wait_for_program(*child)) : std::nullopt;
}

std::optional<ProgramOutput> capture_program(std::vector<std::string> arguments, Nanos patience) {
  std::array<Pipe, 2> pipes;
  const std::optional<pid_t> child =
      spawn_program(arguments, pipes[0].writer->get(), pipes[1].writer->get());
  if (!child) return std::nullopt;
  std::array<std::string, 2> texts;
  std::array<pollfd, 2> watched{};
  for (std::size_t i = 0; i < 2; ++i) {
    pipes[i].writer.reset();
    watched[i] = {pipes[i].reader->get(), POLLIN, 0};
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (watched[0].fd >= 0 || watched[1].fd >= 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      ::kill(*child, SIGKILL);
      break;
    }
    if (::poll(watched.data(), 2, 100) <= 0) continue;
    for (std::size_t i = 0; i < 2; ++i) {
      if (watched[i].revents != 0 && !read_some(watched[i].fd, texts[i])) watched[i].fd = -1;
    }
  }
  const int status = wait_for_program(*child);
  return ProgramOutput{status, status == 0 ? texts[0] : texts[0] + texts[1]};
}

std::vector<char*> word_pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// The tarball's laptime is a script that starts a loader of its own.
std::string own_program() {
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  return program.filename().string().starts_with("ld-")
             ? program.parent_path().parent_path() / "bin/laptime"
             : program;
}

int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

}  // namespace laptime
