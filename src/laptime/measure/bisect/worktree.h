// A git worktree of laptime's own, in which a search checks revisions out.
#pragma once

#include "laptime/measure/bisect/revision.h"
#include "laptime/measure/bisect/untracked.h"

namespace laptime {

/// The content of uncommitted files, by git's ids for it.
using FileContents = std::map<std::string, std::string>;

class Worktree {
 public:
  /// It lies in `folder`, which must be absolute and without links. Links beside it stand for what
  /// is beside the checkout, so that a path such as ../data leads where it did. The other arguments
  /// must outlive it.
  Worktree(const Repository& checkout, const std::string& folder, const UntrackedFiles& untracked,
           const FileContents& contents);
  Worktree(const Worktree&) = delete;
  Worktree& operator=(const Worktree&) = delete;
  ~Worktree();

  /// What runs have left there stays. With `builds`, it does only where a build is sure to see what
  /// has changed. Throws if git cannot do it.
  void check_out(const Revision& revision, bool builds);

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }

  /// Returns `text` with each absolute path to the checkout's tracked files turned to the worktree.
  [[nodiscard]] std::string redirected(const std::string& text) const;

 private:
  void write_uncommitted(const FileVersions& files);
  [[nodiscard]] std::string redirected_path(const std::string& path) const;

  const Repository& checkout_;
  std::string folder_;
  const UntrackedFiles& untracked_;
  const FileContents& contents_;
  std::filesystem::path root_;
  std::string commit_;  // empty before the first checkout
  FileVersions uncommitted_;
};

/// Removes a Worktree's folder, and git's note of it, even if its process was killed.
void remove_worktree(const Repository& checkout, const std::string& folder);

}  // namespace laptime
