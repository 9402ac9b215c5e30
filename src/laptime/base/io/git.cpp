#include "laptime/base/io/git.h"

#include "laptime/base/error.h"
#include "laptime/base/io/process.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// A checkout may have to fetch large files.
constexpr Nanos kGitTimeout = 60min;
constexpr std::size_t kShownCommitDigits = 10;

ProgramOutput run_git(const std::string& folder, const Repository::Arguments& arguments) {
  std::vector<std::string> command{"env"};
  for (const std::string_view name : split(kGitLocationVariables, ' ')) {
    command.insert(command.end(), {"-u", std::string(name)});
  }
  command.insert(command.end(), {"git", "--no-optional-locks", "-C", folder});
  for (const char* setting : {"core.hooksPath=/dev/null", "core.fsmonitor=", "core.quotePath=false",
                              "submodule.recurse=false"}) {
    command.insert(command.end(), {"-c", setting});
  }
  command.insert(command.end(), arguments.begin(), arguments.end());
  return capture_program(std::move(command), kGitTimeout)
      .value_or(ProgramOutput{1, "it cannot be started"});
}

}  // namespace

std::optional<Repository> Repository::containing(const std::string& folder) {
  std::optional<std::string> top = Repository(folder).answer({"rev-parse", "--show-toplevel"});
  if (!top || top->empty()) return std::nullopt;
  return Repository(std::move(*top));
}

void Repository::run(const Arguments& arguments) const {
  static_cast<void>(output(arguments));
}

std::string Repository::output(const Arguments& arguments) const {
  ProgramOutput result = run_git(top_, arguments);
  if (result.status == 0) return std::move(result.text);
  const std::string_view text = trim(result.text);
  throw Error("git failed: " + printable(text.substr(text.rfind('\n') + 1)));
}

std::vector<std::string> Repository::entries(const Arguments& arguments) const {
  const std::string text = output(arguments);
  std::vector<std::string> all;
  for (const std::string_view entry : split(text, '\0')) {
    if (!entry.empty()) all.emplace_back(entry);
  }
  return all;
}

std::vector<GitCommit> Repository::commits(const Arguments& arguments,
                                           const Arguments& paths) const {
  Arguments all{"rev-list", "--parents"};
  all.insert(all.end(), arguments.begin(), arguments.end());
  all.emplace_back("--");
  for (const std::string& path : paths) all.push_back(":(literal)" + path);
  const std::string text = output(all);
  std::vector<GitCommit> listed;
  for (const std::string_view line : split(text, '\n')) {
    if (line.empty()) continue;
    const std::vector<std::string_view> ids = split(line, ' ');
    listed.push_back({std::string(ids[0]), {ids.begin() + 1, ids.end()}});
  }
  return listed;
}

std::optional<std::string> Repository::try_output(const Arguments& arguments) const {
  ProgramOutput result = run_git(top_, arguments);
  if (result.status != 0) return std::nullopt;
  return std::move(result.text);
}

std::optional<std::string> Repository::answer(const Arguments& arguments) const {
  const std::optional<std::string> text = try_output(arguments);
  if (!text) return std::nullopt;
  return text->substr(0, text->find('\n'));
}

std::optional<std::string> Repository::commit_named(const std::string& revision) const {
  if (revision.starts_with('-') || revision.starts_with('^')) return std::nullopt;
  // A search such as ":/Fix" would take a suffix for more of its text.
  const std::optional<std::string> object = answer({"rev-parse", "--quiet", "--verify", revision});
  if (!object) return std::nullopt;
  return answer({"rev-parse", "--quiet", "--verify", *object + "^{commit}"});
}

std::string short_commit(std::string_view id) {
  return std::string(id.substr(0, kShownCommitDigits));
}

}  // namespace laptime
