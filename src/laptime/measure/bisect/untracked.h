// Gives a worktree the files of the user's checkout that git does not track.
//
// They are copied, so that a command which writes to one cannot harm the user's. What is too large
// for that is left out, unless the user asks for a link to it.
#pragma once

#include <filesystem>

#include "laptime/base/io/git.h"

namespace laptime {

class UntrackedFiles {
 public:
  /// `links` are paths as the user typed them. With `builds`, what a build made is left out, since
  /// it is of another commit. Throws for a link that is not to untracked files of the checkout.
  UntrackedFiles(const Repository& checkout, const std::vector<std::string>& links, bool builds);

  /// Adds those that the worktree at `root` lacks.
  void add_to(const std::filesystem::path& root) const;

  // These paths are from the top of the checkout.
  [[nodiscard]] bool holds(const std::string& path) const;
  [[nodiscard]] const std::vector<std::string>& too_large() const { return too_large_; }
  /// Returns a hash of the code among the copies.
  [[nodiscard]] std::string fingerprint() const;

 private:
  void add_link(const std::string& typed);
  void add_copies(const std::string& entry, bool builds);

  std::filesystem::path top_;
  std::vector<std::string> entries_;  // files, and folders that hold nothing tracked
  std::vector<std::string> linked_;
  std::vector<std::string> copied_;  // each folder comes before what it holds
  std::vector<std::string> too_large_;
  std::uintmax_t copied_bytes_ = 0;
};

/// Whether a file can be written at `root / path` without going through a link out of `root`.
bool stays_within(const std::filesystem::path& root, const std::string& path);

}  // namespace laptime
