#include "laptime/measure/bisect/python_imports.h"

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/ingest/inputs.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> bytecode_under(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator it(folder, error), end; !error && it != end;
       it.increment(error)) {
    if (it->path().extension() == ".pyc") files.push_back(it->path());
  }
  return files;
}

/// Returns "model.py" for "model.cpython-312.pyc".
std::string source_name(const fs::path& bytecode) {
  const std::string name = bytecode.filename();
  return name.substr(0, name.find('.')) + ".py";
}

}  // namespace

PythonImports::PythonImports(const Repository& checkout, fs::path worktree, fs::path cache)
    : worktree_(std::move(worktree)), cache_(std::move(cache)) {
  const std::string listed = checkout.output({"worktree", "list", "--porcelain"});
  checkouts_.emplace_back(checkout.top());
  for (std::string_view line : split(listed, '\n')) {
    if (consume(line, "worktree ") && line != worktree_) checkouts_.emplace_back(line);
  }
  for (std::string& path : checkout.entries({"ls-files", "-z", "--recurse-submodules"})) {
    if (path.ends_with(".py")) tracked_.insert(std::move(path));
  }
}

void PythonImports::add_to(Variables& variables) const {
  variables["PYTHONPYCACHEPREFIX"] = cache_;
  variables.erase("PYTHONDONTWRITEBYTECODE");
  std::vector<std::string> path;
  for (const auto& entry : redirects_) {
    if (const auto root = root_in_worktree(entry.second.root, entry.second.module)) {
      path.push_back(*root);
    }
  }
  if (path.empty()) return;
  if (!variables["PYTHONPATH"].empty()) path.push_back(variables["PYTHONPATH"]);
  variables["PYTHONPATH"] = join(path, ":");
}

void PythonImports::drop_stale_bytecode() const {
  const fs::path mirror = cache_ / worktree_.relative_path();
  for (const fs::path& file : bytecode_under(mirror)) {
    const fs::path folder = worktree_ / file.parent_path().lexically_relative(mirror);
    std::error_code absent;
    const auto written = fs::last_write_time(folder / source_name(file), absent);
    if (absent || written >= fs::last_write_time(file)) fs::remove(file);
  }
}

/// The package may have been in another of the usual folders at this commit.
std::optional<fs::path> PythonImports::root_in_worktree(const fs::path& root,
                                                        const std::string& module) const {
  const fs::path inner = fs::path(module).lexically_relative(root.empty() ? "." : root);
  for (const fs::path& folder : std::initializer_list<fs::path>{root, "src", "python", "lib", ""}) {
    if (fs::exists(worktree_ / folder / *inner.begin())) return worktree_ / folder;
  }
  return std::nullopt;
}

std::set<std::string> PythonImports::take_strays() const {
  std::set<std::string> strays;
  std::map<fs::path, fs::path> real_folders;
  for (const fs::path& file : bytecode_under(cache_)) {
    const auto [folder, is_new] = real_folders.try_emplace(file.parent_path());
    std::error_code error;
    if (is_new) {
      folder->second =
          fs::weakly_canonical("/" / file.parent_path().lexically_relative(cache_), error);
    }
    fs::path source = folder->second / source_name(file);
    // A strict editable install is a tree of links.
    if (fs::is_symlink(source, error)) source = fs::canonical(source, error);
    for (const fs::path& top : checkouts_) {
      if (!is_within(source.native(), top.native()) ||
          !tracked_.contains(source.lexically_relative(top))) {
        continue;
      }
      strays.insert(source.lexically_relative(top));
      fs::remove(file);
    }
  }
  return strays;
}

std::optional<StrayImport> PythonImports::redirect_strays() {
  const std::set<std::string> strays = take_strays();
  if (strays.empty()) return std::nullopt;
  std::map<fs::path, std::string> examples;
  for (const std::string& module : strays) {
    fs::path root = fs::path(module).parent_path();
    while (!root.empty() && tracked_.contains(root / "__init__.py")) root = root.parent_path();
    if (!root_in_worktree(root, module)) return StrayImport{module, false};
    examples.emplace(root, module);
  }
  for (const auto& [root, module] : examples) {
    const auto [known, is_new] = redirects_.try_emplace(root, Redirect{root, module});
    if (is_new) continue;
    fs::path& tried = known->second.root;
    if (tried.empty()) {
      throw Error("Python imports " + module +
                  " from your checkout, whatever PYTHONPATH says, so every commit would run the "
                  "same code; make the path to it relative, or uninstall its editable package");
    }
    tried = tried.parent_path();  // A namespace package has no __init__.py.
  }
  return StrayImport{*strays.begin(), true};
}

}  // namespace laptime
