#include "laptime/measure/bisect/saved_search.h"

#include "laptime/base/error.h"
#include "laptime/base/hash.h"
#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/measure/bisect/worktree.h"
#include "laptime/measure/run/runner.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSearchLock = "/lock";
constexpr const char* kSearchMark = "/.search";
constexpr const char* kSearchRuns = "/runs";
constexpr const char* kSearchWorktree = "/tree";
constexpr const char* kSearchBytecode = "/bytecode";
// The command of a search that was killed holds the lock until its supervisor has ended it.
constexpr Nanos kMaxLockDelay = 3s;

/// Searches that were killed keep their runs, which are small, and lose the rest.
void trim_killed_searches(const Repository& checkout, const fs::path& own) {
  for (const fs::path& folder : fs::directory_iterator(own.parent_path())) {
    if (folder == own || !fs::exists(folder.string() + kSearchWorktree)) continue;
    const FileLock lock = try_lock(folder.string() + kSearchLock);
    if (!lock) continue;
    remove_worktree(checkout, folder.string() + kSearchWorktree);
    std::error_code error;
    fs::remove_all(folder.string() + kSearchBytecode, error);
  }
}

}  // namespace

SavedSearch::SavedSearch(const Repository& checkout, const std::string& identity) {
  const std::string git_folder(trim(checkout.output({"rev-parse", "--git-common-dir"})));
  folder_ =
      fs::canonical(checkout.top() / fs::path(git_folder)) / "laptime" / fingerprint_of(identity);
  make_folder(folder_);
  for (Nanos waited{}; !(lock_ = try_lock(folder_ + kSearchLock)); waited += kPollInterval) {
    if (waited > kMaxLockDelay) throw Error("the same search is running already, in " + folder_);
    sleep_between_polls();
  }
  is_resumed_ = fs::exists(runs_folder());
  make_folder(runs_folder());
  trim_killed_searches(checkout, folder_);
}

SavedSearch::~SavedSearch() {
  std::error_code error;
  fs::remove_all(is_kept_ ? bytecode_folder() : folder_, error);
  fs::remove(fs::path(folder_).parent_path(), error);  // if it is empty
}

std::string SavedSearch::runs_folder() const {
  return folder_ + kSearchRuns;
}

std::string SavedSearch::runs_folder_at(const std::string& path) const {
  if (is_resumed_ && read_file_or_empty(path + kSearchMark) == folder_) return absolute_path(path);
  std::string folder = make_empty_folder(path);
  write_file(folder + kSearchMark, folder_);
  return folder;
}

std::string SavedSearch::worktree_folder() const {
  return folder_ + kSearchWorktree;
}

std::string SavedSearch::bytecode_folder() const {
  return folder_ + kSearchBytecode;
}

}  // namespace laptime
