// The folder in which a search of commits keeps its worktree and its runs, so that the same command
// goes on after a kill. A search depends on nothing but its times, so to go on is to read them
// again.
#pragma once

#include "laptime/base/io/git.h"
#include "laptime/base/io/lock.h"

namespace laptime {

class SavedSearch {
 public:
  /// `identity` must hold all that the times depend on. Throws if that search is running.
  SavedSearch(const Repository& checkout, const std::string& identity);
  SavedSearch(const SavedSearch&) = delete;
  SavedSearch& operator=(const SavedSearch&) = delete;
  /// Removes the folder, unless `keep` was called.
  ~SavedSearch();

  void keep() { is_kept_ = true; }

  [[nodiscard]] std::string runs_folder() const;
  /// Makes the user's folder the one for its runs, and returns its absolute path. Throws if that
  /// holds anything but this search's.
  [[nodiscard]] std::string runs_folder_at(const std::string& path) const;
  [[nodiscard]] std::string worktree_folder() const;
  [[nodiscard]] std::string bytecode_folder() const;

 private:
  std::string folder_;
  FileLock lock_;
  bool is_resumed_ = false;
  bool is_kept_ = false;
};

}  // namespace laptime
