// Runs a command at any revision, and leaves the user's checkout as it is.
#pragma once

#include "laptime/measure/bisect/python_imports.h"
#include "laptime/measure/bisect/saved_search.h"
#include "laptime/measure/bisect/worktree.h"
#include "laptime/measure/run/runner.h"

namespace laptime {

struct WorkspaceOptions {
  std::optional<std::string> build;  ///< A line for the shell, which is run after each checkout.
  std::vector<std::string> links;
};

class Workspace {
 public:
  /// `contents` has the uncommitted files of every revision that will be run. `identity` is as for
  /// SavedSearch, and need not cover the other arguments.
  Workspace(Repository checkout, FileContents contents, WorkspaceOptions options,
            const std::string& identity);

  /// `spec` is as it would be run in the checkout, and `folder` is replaced. A revision that cannot
  /// be checked out or built gets a record too.
  RunRecord run(Runner& runner, RunSpec spec, const Revision& revision, const std::string& folder);

  [[nodiscard]] const Repository& checkout() const { return checkout_; }
  [[nodiscard]] SavedSearch& saved() { return saved_; }
  /// Says what a command may miss in the worktree; empty if there is nothing to say.
  [[nodiscard]] std::string missing_data() const;

 private:
  [[nodiscard]] RunSpec in_worktree(RunSpec spec) const;
  /// These return why they failed, or nothing.
  std::optional<std::string> prepare(const RunSpec& spec, const Revision& revision,
                                     const std::string& folder);
  [[nodiscard]] std::optional<std::string> build(RunSpec spec, const std::string& folder) const;

  Repository checkout_;
  FileContents contents_;
  WorkspaceOptions options_;
  UntrackedFiles untracked_;
  SavedSearch saved_;
  Worktree worktree_;
  PythonImports imports_;
  std::optional<Revision> prepared_;
};

}  // namespace laptime
