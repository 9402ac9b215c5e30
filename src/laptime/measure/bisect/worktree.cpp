#include "laptime/measure/bisect/worktree.h"

#include <re2/re2.h>

#include <utility>

#include "laptime/base/io/output.h"
#include "laptime/base/text.h"
#include "laptime/ingest/inputs.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

// A folder with more is shared, as /tmp is, and holds nothing of the project's.
constexpr std::size_t kMaxLinkedSiblings = 2000;

fs::path worktree_root(const Repository& checkout, const std::string& folder) {
  const fs::path name = fs::path(checkout.top()).filename();
  return folder / (name.empty() ? "root" : name);
}

void link_siblings(const fs::path& top, const fs::path& folder) {
  std::error_code error;
  std::size_t count = 0;
  for (fs::directory_iterator it(top.parent_path(), error), end;
       !error && it != end && ++count <= kMaxLinkedSiblings; it.increment(error)) {
    if (it->path() != top) fs::create_symlink(it->path(), folder / it->path().filename());
  }
}

/// Many a Makefile does not rebuild for a change to a header, or to itself.
bool is_seen_by_every_build(const std::string& path) {
  static const RE2 pattern(R"((?s).*\.(c|cc|cpp|cxx|cu|hip|rs|go|py|sh|md|rst))", RE2::Latin1);
  return RE2::FullMatch(path, pattern) && !("/" + path).ends_with("/setup.py");
}

/// Each submodule borrows the objects of the user's copy, so nothing is fetched. One that the user
/// has not checked out stays empty.
void check_out_submodules(const fs::path& original, const Repository& copy, bool cleans) {
  if (!fs::exists(fs::path(copy.top()) / ".gitmodules")) return;
  static const RE2 submodule(R"((?s)160000 (\w+) \d\t(.*))", RE2::Latin1);
  for (const std::string& entry : copy.entries({"ls-files", "-z", "--stage"})) {
    std::string commit;
    std::string path;
    if (!RE2::FullMatch(entry, submodule, &commit, &path)) continue;
    if (!fs::exists(original / path / ".git") || !stays_within(copy.top(), path + "/.git")) {
      continue;
    }
    const Repository inner(fs::path(copy.top()) / path);
    if (!fs::exists(fs::path(inner.top()) / ".git")) {
      fs::remove_all(inner.top());
      copy.run(
          {"clone", "--quiet", "--shared", "--no-checkout", "--", original / path, inner.top()});
    }
    inner.run({"checkout", "--quiet", "--force", "--detach", commit});
    if (cleans) inner.run({"clean", "--quiet", "--force", "-dx"});
    check_out_submodules(original / path, inner, cleans);
  }
}

}  // namespace

Worktree::Worktree(const Repository& checkout, const std::string& folder,
                   const UntrackedFiles& untracked, const FileContents& contents)
    : checkout_(checkout),
      folder_(folder),
      untracked_(untracked),
      contents_(contents),
      root_(worktree_root(checkout, folder)) {
  remove_worktree(checkout, folder);
  make_folder(folder);
  link_siblings(checkout.top(), folder);
}

Worktree::~Worktree() {
  remove_worktree(checkout_, folder_);
}

void Worktree::check_out(const Revision& revision, bool builds) {
  if (!fs::exists(root_ / ".git")) {
    checkout_.run({"worktree", "add", "--quiet", "--force", "--detach", root_, revision.commit});
  }
  std::vector<std::string> changed = uncommitted_differences({commit_, uncommitted_}, revision);
  if (builds && !commit_.empty()) {
    std::ranges::move(
        checkout_.entries({"diff-tree", "-r", "-z", "--name-only", commit_, revision.commit}),
        std::back_inserter(changed));
  }
  const bool cleans = builds && !std::ranges::all_of(changed, is_seen_by_every_build);
  for (const auto& entry : std::exchange(uncommitted_, {})) fs::remove(root_ / entry.first);
  const Repository own(root_);
  own.run({"checkout", "--quiet", "--force", "--detach", revision.commit});
  commit_ = revision.commit;
  own.run({"clean", "--quiet", "--force", "-dx", "--", cleans ? "." : "*.pyc"});
  check_out_submodules(checkout_.top(), own, cleans);
  untracked_.add_to(root_);
  write_uncommitted(revision.uncommitted);
}

void Worktree::write_uncommitted(const FileVersions& files) {
  for (const auto& [path, version] : files) {
    if (!stays_within(root_, path)) continue;
    uncommitted_[path] = version;
    const fs::path file = root_ / path;
    fs::remove(file);
    if (version.empty()) continue;
    const std::string& content = contents_.at(version);
    make_folder(file.parent_path());
    write_file(file, content);
    if (content.starts_with("#!")) {
      fs::permissions(file, fs::perms::owner_exec, fs::perm_options::add);
    }
  }
}

std::string Worktree::redirected_path(const std::string& path) const {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(path, error);
  if (error || !is_within(real.string(), checkout_.top())) return path;
  const fs::path inner = real.lexically_relative(checkout_.top());
  if (inner == ".") return root_;
  const bool is_code = uncommitted_.contains(inner) ||
                       (!untracked_.holds(inner) && !is_within(inner.string(), ".git") &&
                        (fs::exists(real, error) || fs::exists(root_ / inner, error)));
  return is_code ? (root_ / inner).string() : path;
}

std::string Worktree::redirected(const std::string& text) const {
  // A word may be one path, a list of them, an option with its value, or a script.
  if (!contains(text, "/")) return text;
  const RE2 path_in_text(
      R"((?s)(.*?(?:^|[\s:="']))((?:)" + RE2::QuoteMeta(checkout_.top()) + R"(|/)[^\s:;"']*))",
      RE2::Latin1);
  if (text.starts_with('/')) {
    if (std::string whole = redirected_path(text); whole != text) return whole;
  }
  std::string result;
  std::string before;
  std::string path;
  re2::StringPiece rest(text);
  while (RE2::Consume(&rest, path_in_text, &before, &path)) {
    result += before + redirected_path(path);
  }
  return result.append(rest.data(), rest.size());
}

void remove_worktree(const Repository& checkout, const std::string& folder) {
  std::error_code error;
  const fs::path root = worktree_root(checkout, folder);
  fs::remove_all(root, error);
  // `git worktree prune` would also forget the user's own that are on a disk which is away.
  static_cast<void>(checkout.answer({"worktree", "remove", "--force", "--force", root}));
  fs::remove_all(folder, error);
}

}  // namespace laptime
