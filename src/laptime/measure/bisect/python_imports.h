// Makes sure that Python runs the worktree's code, and not the user's checkout, to which an
// editable install or a path in a script may lead it.
//
// Python is told to keep its bytecode in a folder of ours. That folder mirrors the path of each
// module that it imports, so it shows where they came from with no code in the measured process.
#pragma once

#include <filesystem>
#include <set>

#include "laptime/base/io/git.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

struct StrayImport {
  std::string module;  ///< Its path from the top of the checkout.
  bool is_in_worktree = false;
};

class PythonImports {
 public:
  PythonImports(const Repository& checkout, std::filesystem::path worktree,
                std::filesystem::path cache);

  /// Sets what a run in the worktree needs.
  void add_to(Variables& variables) const;

  /// Python takes bytecode for current if its source has the same size and the same second. Two
  /// commits may well agree in both, so call this after each checkout.
  void drop_stale_bytecode() const;

  /// Returns a tracked module that the last run took from the checkout, if there was one. Later
  /// runs then get its folder in the worktree on their path. Throws once that has not helped.
  std::optional<StrayImport> redirect_strays();

 private:
  [[nodiscard]] std::set<std::string> take_strays() const;
  [[nodiscard]] std::optional<std::filesystem::path> root_in_worktree(
      const std::filesystem::path& root, const std::string& module) const;

  std::vector<std::filesystem::path> checkouts_;  // the user's worktrees of this repository
  std::filesystem::path worktree_;
  std::filesystem::path cache_;
  std::set<std::string> tracked_;
  struct Redirect {
    std::filesystem::path root;  // as in the checkout
    std::string module;          // one that is imported from there
  };
  /// By the folder above a stray module's outermost package.
  std::map<std::filesystem::path, Redirect> redirects_;
};

}  // namespace laptime
