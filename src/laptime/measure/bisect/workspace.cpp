#include "laptime/measure/bisect/workspace.h"

#include <fmt/format.h>

#include <utility>

#include "laptime/base/hash.h"
#include "laptime/base/io/output.h"
#include "laptime/base/shell.h"
#include "laptime/base/text.h"
#include "laptime/measure/machine/code_files.h"
#include "laptime/measure/run/child.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBuildLog = "/build.log";
constexpr std::size_t kMaxBuildErrorWidth = 200;

void describe_code(const Revision& revision, RunRecord& record) {
  std::string text = revision.commit;
  for (const auto& [path, version] : revision.uncommitted) text += shell_join({path, version});
  record.code = fingerprint_of(text);
  record.environment.commit = revision.commit;
  record.environment.uncommitted = !revision.uncommitted.empty();
  record.uncommitted_code = revision.uncommitted;
}

}  // namespace

Workspace::Workspace(Repository checkout, FileContents contents, WorkspaceOptions options,
                     const std::string& identity)
    : checkout_(std::move(checkout)),
      contents_(std::move(contents)),
      options_(std::move(options)),
      untracked_(checkout_, options_.links, options_.build.has_value()),
      saved_(checkout_, shell_join({identity, checkout_.top(), options_.build.value_or(""),
                                    shell_join(options_.links), untracked_.fingerprint()})),
      worktree_(checkout_, saved_.worktree_folder(), untracked_, contents_),
      imports_(checkout_, worktree_.root(), saved_.bytecode_folder()) {}

std::string Workspace::missing_data() const {
  std::vector<std::string> paths;
  for (const std::string& path : untracked_.too_large()) {
    paths.push_back((fs::path(checkout_.top()) / path).lexically_proximate(fs::current_path()));
  }
  if (paths.empty()) return "";
  return fmt::format(
      "the worktree lacks {}, which git does not track and is too large to copy; if the command "
      "reads it, add --link {}",
      list_in_words(paths, kMaxFilesNamed), shell_path(paths[0]));
}

RunSpec Workspace::in_worktree(RunSpec spec) const {
  const fs::path original = absolute_path(spec.directory);
  spec.directory =
      fs::weakly_canonical(worktree_.root() / original.lexically_relative(checkout_.top()));
  if (untracked_.holds(original.lexically_relative(checkout_.top()))) make_folder(spec.directory);
  for (std::string& word : spec.command) word = worktree_.redirected(word);
  // A Python environment is not copied, so a program such as .venv/bin/python is the checkout's.
  const fs::path program = original / spec.command.at(0);
  const fs::path environment = program.parent_path().parent_path();
  if (contains(spec.command[0], "/") && is_python_environment(environment)) {
    spec.command[0] = program;
  }
  const Variables own = current_variables();
  Variables variables = changed(own, spec.changes);
  for (auto& entry : variables) entry.second = worktree_.redirected(entry.second);
  for (const std::string_view name : split(kGitLocationVariables, ' ')) {
    variables.erase(std::string(name));
  }
  variables["PWD"] = spec.directory;
  imports_.add_to(variables);
  spec.changes = changes_between(own, variables);
  return spec;
}

std::optional<std::string> Workspace::build(RunSpec spec, const std::string& folder) const {
  spec.command = {"sh", "-c", options_.build.value()};
  spec = in_worktree(std::move(spec));
  const Variables variables = changed(current_variables(), spec.changes);
  const Secrets secrets = secrets_of(spec, variables);
  make_folder(folder);
  CommandLog log(folder + kBuildLog, secrets, /*echo=*/false);
  Child child(spec.command, variables, spec.directory, log);
  while (!child.done() && !is_interrupted()) child.pump();
  child.stop();
  if (child.ending().status == 0) return std::nullopt;
  if (log.last_line.empty()) return "the build failed";
  return "the build failed: " + shorten(printable(log.last_line), kMaxBuildErrorWidth);
}

std::optional<std::string> Workspace::prepare(const RunSpec& spec, const Revision& revision,
                                              const std::string& folder) {
  if (prepared_ == revision) return std::nullopt;
  prepared_.reset();
  try {
    worktree_.check_out(revision, options_.build.has_value());
  } catch (const Error& error) {
    return error.what();
  }
  if (!fs::is_directory(in_worktree(spec).directory)) {
    return "the commit lacks the command's folder";
  }
  imports_.drop_stale_bytecode();
  if (options_.build) {
    if (std::optional<std::string> failure = build(spec, folder)) return failure;
  }
  prepared_ = revision;
  return std::nullopt;
}

RunRecord Workspace::run(Runner& runner, RunSpec spec, const Revision& revision,
                         const std::string& folder) {
  // The record's file goes first, so that a half-removed folder is never taken for a record.
  fs::remove(folder + kRecordFile);
  fs::remove_all(folder);
  const std::optional<std::string> failure = prepare(spec, revision, folder);
  if (is_interrupted()) throw Interrupted();
  if (failure) {
    RunRecord record{.path = folder, .folder = folder, .reason = *failure};
    describe_code(revision, record);
    make_folder(folder);
    write_record(record);
    return record;
  }
  fs::remove_all(folder);  // The build's log must not be read for steps.
  spec.relocate = [this](RunSpec original) { return in_worktree(std::move(original)); };
  std::optional<StrayImport> stray;
  spec.record_code = [&](RunRecord& record) {
    describe_code(revision, record);
    stray = imports_.redirect_strays();
    if (!stray) return;
    record.status = RunStatus::kBlocked;
    record.reason = "Python imported " + stray->module + " from your checkout";
    if (!stray->is_in_worktree) record.reason += ", and this commit has no such file";
  };
  RunRecord record = runner.run(spec, folder);
  if (!stray || !stray->is_in_worktree) return record;
  runner.report_progress(record.reason + ", so it runs again with the worktree's on PYTHONPATH");
  return run(runner, std::move(spec), revision, folder);
}

}  // namespace laptime
