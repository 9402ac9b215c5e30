// Asks git about a repository, and has it do things there.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace laptime {

/// Git passes these to its hooks. They would turn any command on another repository, or on another
/// index, than the one that it is run in.
constexpr std::string_view kGitLocationVariables =
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_PREFIX";

struct GitCommit {
  std::string id;
  std::vector<std::string> parents;
};

/// A checkout, or any folder in one. No command that is run through it runs a hook, or refreshes
/// the index unasked.
class Repository {
 public:
  using Arguments = std::vector<std::string>;

  explicit Repository(std::string top) : top_(std::move(top)) {}
  /// Returns nothing if `folder` is in no checkout, or git is not installed.
  static std::optional<Repository> containing(const std::string& folder);

  /// The absolute path of its top folder, without links.
  [[nodiscard]] const std::string& top() const { return top_; }

  // Each of these runs git in the top folder, and throws with git's own message if it fails.
  void run(const Arguments& arguments) const;
  [[nodiscard]] std::string output(const Arguments& arguments) const;
  /// Returns the entries that a command prints with -z.
  [[nodiscard]] std::vector<std::string> entries(const Arguments& arguments) const;
  /// Returns what `git rev-list` lists for these arguments, in its order. With `paths`, only
  /// commits that change those are listed.
  [[nodiscard]] std::vector<GitCommit> commits(const Arguments& arguments,
                                               const Arguments& paths = {}) const;

  /// Returns nothing if git fails.
  [[nodiscard]] std::optional<std::string> try_output(const Arguments& arguments) const;
  /// Returns the first line of that.
  [[nodiscard]] std::optional<std::string> answer(const Arguments& arguments) const;
  /// Returns the whole id of the commit that a user's text names, if it names one.
  [[nodiscard]] std::optional<std::string> commit_named(const std::string& revision) const;

 private:
  std::string top_;
};

/// Returns as much of a commit's id as a message shows, which is enough for git to find it.
std::string short_commit(std::string_view id);

}  // namespace laptime
