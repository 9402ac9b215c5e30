#include "laptime/measure/bisect/python_imports.h"

#include "laptime/base/error.h"
#include "laptime/base/text.h"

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
    : top_(checkout.top()), worktree_(std::move(worktree)), cache_(std::move(cache)) {
  for (std::string& path : checkout.entries({"ls-files", "-z", "--recurse-submodules"})) {
    if (path.ends_with(".py")) tracked_.insert(std::move(path));
  }
}

void PythonImports::add_to(Variables& variables) const {
  variables["PYTHONPYCACHEPREFIX"] = cache_;
  variables.erase("PYTHONDONTWRITEBYTECODE");
  std::vector<std::string> path;
  path.reserve(roots_.size() + 1);
  for (const auto& entry : roots_) path.push_back(worktree_ / entry.second);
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

std::set<std::string> PythonImports::take_strays() const {
  std::set<std::string> strays;
  std::map<fs::path, fs::path> in_checkout;  // by the folder in the cache
  for (const fs::path& file : bytecode_under(cache_)) {
    const auto [known, is_new] = in_checkout.try_emplace(file.parent_path());
    if (is_new) {
      std::error_code error;
      const fs::path folder = "/" / file.parent_path().lexically_relative(cache_);
      known->second = fs::weakly_canonical(folder, error).lexically_relative(top_);
    }
    const std::string module = (known->second / source_name(file)).lexically_normal();
    if (known->second.empty() || !tracked_.contains(module)) continue;
    strays.insert(module);
    fs::remove(file);
  }
  return strays;
}

std::optional<std::string> PythonImports::redirect_strays() {
  const std::set<std::string> strays = take_strays();
  if (strays.empty()) return std::nullopt;
  std::map<fs::path, std::string> examples;
  for (const std::string& module : strays) {
    fs::path root = fs::path(module).parent_path();
    while (!root.empty() && tracked_.contains(root / "__init__.py")) root = root.parent_path();
    examples.emplace(root, module);
  }
  for (const auto& [root, module] : examples) {
    const auto [known, is_new] = roots_.try_emplace(root, root);
    if (is_new) continue;
    if (known->second.empty()) {
      throw Error("Python imports " + (top_ / module).string() +
                  " from your checkout, whatever PYTHONPATH says, so every commit would run the "
                  "same code; make the path to it relative, or uninstall its editable package");
    }
    // A namespace package has no __init__.py, so the root may be further up.
    known->second = known->second.parent_path();
  }
  return *strays.begin();
}

}  // namespace laptime
