// The search keeps two sets: the names that the code found so far mentions, and the candidates,
// which are the entries of the folders listed so far. A candidate that is mentioned becomes code,
// and its text adds more names. That repeats until nothing is added.
#include "laptime/measure/machine/code_search.h"

#include <re2/re2.h>

#include <deque>
#include <set>
#include <utility>

#include "laptime/base/check.h"
#include "laptime/base/io/git.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

// These limits keep the search to a few seconds on a network file system.
constexpr std::size_t kMaxEntriesInFolder = 5000;
constexpr std::size_t kMaxEntries = 50'000;
constexpr std::size_t kMaxFilesScanned = 300;

class CodeFinder {
 public:
  CodeFinder(const CodeSearch& search, PythonInterpreter& python)
      : search_(search), python_(python), code_{search.directory} {}

  CodeSnapshot find() && {
    add_project(code_.directory);
    for (const std::string& folder : folders_in("PYTHONPATH")) add_project(resolved(folder));
    for (const std::string& word : search_.words) add_command_word(word);
    follow_names();
    if (names_.contains("import") || names_.contains("python") || names_.contains("python3")) {
      add_installed_packages();
    }
    add_tracked_files();
    return std::move(code_);
  }

 private:
  [[nodiscard]] fs::path resolved(const fs::path& path) const {
    return (code_.directory / path).lexically_normal();
  }

  [[nodiscard]] std::vector<std::string> folders_in(const std::string& variable) const {
    const std::string list = value_in(search_.variables, variable).value_or("");
    const std::vector<std::string_view> folders = split(list, ':');
    return {folders.begin(), folders.end()};
  }

  /// Returns the file's entry, or null if the file is not code.
  SnapshotFile* add_file(const fs::path& path) {
    const std::string key = path.lexically_relative(code_.directory);
    if (const auto known = code_.files.find(key); known != code_.files.end()) return &known->second;
    std::error_code error;
    if (!fs::is_regular_file(path, error) || is_never_code(path)) return nullptr;
    const bool is_large = fs::file_size(path, error) > kMaxSettingsFileBytes;
    if (is_large && !is_code_name(path)) return nullptr;
    const bool is_script =
        !is_large && is_executable(path) && read_file_or_empty(path).starts_with("#!");
    SnapshotFile& file = code_.files[key];
    file = {.hash = hash_file(path),
            .is_source = is_source_name(path) || is_script,
            .modified = fs::last_write_time(path, error)};
    return &file;
  }

  /// Adds a file that the command uses, and queues it to be scanned for more names.
  SnapshotFile* add_used_file(const fs::path& path) {
    SnapshotFile* file = add_file(path);
    if (file == nullptr) return nullptr;
    file->is_used = true;
    if (scanned_.size() < kMaxFilesScanned && scanned_.insert(path).second) {
      to_scan_.push_back(path);
    }
    return file;
  }

  void add_command_word(const std::string& word) {
    static const RE2 path_in_word(R"(([\w./+@-]+))", RE2::Latin1);
    std::vector<std::string> paths{word};
    std::string piece;
    for (re2::StringPiece rest(word); RE2::FindAndConsume(&rest, path_in_word, &piece);) {
      paths.push_back(piece);
    }
    for (const std::string& text : paths) {
      list_mentioned_folder(resolved(text));
      SnapshotFile* file = add_mentioned_file(resolved(text));
      if (file == nullptr) continue;
      file->is_named = true;
      if (is_settings_name(text)) file->is_source = true;
    }
    collect_names(word);
    if (contains(word, "/")) return;
    // A program such as `vllm` is a small script that imports its package.
    for (const std::string& folder : folders_in("PATH")) {
      const fs::path program = resolved(folder) / word;
      std::error_code error;
      if (!fs::is_regular_file(program, error)) continue;
      add_used_file(program);
      break;
    }
  }

  /// A source file may import the files beside it, so those become candidates.
  SnapshotFile* add_mentioned_file(const fs::path& path) {
    SnapshotFile* file = add_used_file(path);
    if (file != nullptr && file->is_source) list_folder(path.parent_path());
    return file;
  }

  void collect_names(std::string_view text) {
    static const RE2 name(R"(([\w.-]+))", RE2::Latin1);
    std::string found;
    for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, name, &found);) {
      for (const std::string_view part : split(found, '.')) names_.emplace(part);
      names_.insert(found);
    }
  }

  /// Collects the names in the file, and follows paths that are absolute or begin with "../".
  void scan_file(const fs::path& path) {
    static const RE2 outer_path(R"((?:^|[\s"'=])((?:\.\.)?/[\w./+-]+))", RE2::Latin1);
    std::error_code error;
    if (fs::file_size(path, error) > kMaxSettingsFileBytes) return;
    const std::string text = read_file_or_empty(path);
    collect_names(text);
    std::string found;
    for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, outer_path, &found);) {
      for (const fs::path& base : {fs::path(code_.directory), path.parent_path()}) {
        const fs::path named = (base / found).lexically_normal();
        list_mentioned_folder(named);
        if (is_code_name(found)) add_mentioned_file(named);
      }
    }
  }

  /// Returns the folder's entries in order. A folder with too many is a data set, and gives none.
  std::vector<fs::path> entries_of(const fs::path& folder) {
    std::vector<fs::path> entries;
    std::error_code error;
    for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
      if (entries.size() == kMaxEntriesInFolder) return {};
      if (++entries_seen_ > kMaxEntries) {
        code_.is_complete = false;
        return {};
      }
      entries.push_back(it->path());
    }
    std::ranges::sort(entries);
    return entries;
  }

  /// Makes the folder's entries candidates, and returns them. A second call returns none.
  std::vector<fs::path> list_folder(const fs::path& folder) {
    if (!listed_folders_.insert(folder / "").second) return {};
    std::vector<fs::path> entries = entries_of(folder);
    candidates_.insert(candidates_.end(), entries.begin(), entries.end());
    return entries;
  }

  /// The command may enter a folder that is mentioned, import from it, or read a model's settings
  /// in it. It may just as well hold data, so of its subfolders only Python packages become
  /// candidates. A folder directly under the root, such as /tmp, is shared and is left out.
  void list_mentioned_folder(const fs::path& folder) {
    std::error_code error;
    const bool is_shared = (folder / "").parent_path().parent_path() == "/";
    if (is_shared || !fs::is_directory(folder, error) || is_system_path(folder)) return;
    if (is_ignored_folder(folder) || listed_folders_.contains(folder / "")) return;
    if (!mentioned_folders_.insert(folder / "").second) return;
    for (const fs::path& entry : entries_of(folder)) {
      if (!fs::is_directory(entry, error) || fs::exists(entry / "__init__.py", error)) {
        candidates_.push_back(entry);
      }
    }
  }

  /// The source files directly in the folder are code even if nothing mentions them.
  void add_project(const fs::path& folder) {
    for (const fs::path& entry : list_folder(folder)) {
      if (is_source_name(entry)) add_file(entry);
    }
  }

  /// Adds all code under `folder`, because a package may load any of its files without naming them.
  void add_tree(const fs::path& folder) {
    if (is_ignored_folder(folder)) return;
    for (const fs::path& entry : list_folder(folder)) {
      std::error_code error;
      if (fs::is_directory(fs::symlink_status(entry, error))) {
        add_tree(entry);
      } else if (is_code_name(entry)) {
        add_file(entry);
      }
    }
  }

  [[nodiscard]] bool is_mentioned(const fs::path& entry) const {
    const std::string name = entry.filename();
    return names_.contains(name) ||
           (names_.contains(name.substr(0, name.find('.'))) && is_code_name(entry));
  }

  void follow_names() {
    bool has_grown = true;
    while (has_grown) {
      while (!to_scan_.empty()) {
        scan_file(to_scan_.front());
        to_scan_.pop_front();
      }
      has_grown = false;
      for (const fs::path& entry : std::exchange(candidates_, {})) {
        if (!is_mentioned(entry)) {
          candidates_.push_back(entry);
          continue;
        }
        has_grown = true;
        std::error_code error;
        if (fs::is_directory(entry, error)) add_tree(entry);
        add_used_file(entry);
      }
    }
  }

  /// An editable package is searched as source. Any other that is imported counts by its manifest.
  void add_installed_packages() {
    const std::vector<InstalledPackage>& packages = python_.installation().packages;
    for (const InstalledPackage& package : packages) {
      if (package.project.empty()) continue;
      for (const char* below : {"", "src", "python"}) {
        list_folder(fs::path(package.project) / below);
      }
    }
    follow_names();
    const auto is_imported = [&](const std::string& module) { return names_.contains(module); };
    for (const InstalledPackage& package : packages) {
      if (package.project.empty() && std::ranges::any_of(package.modules, is_imported)) {
        code_.files[package.manifest] = {.hash = hash_file(package.manifest), .is_source = true};
      }
    }
  }

  void add_tracked_files() {
    const std::optional<std::string> listed =
        Repository(code_.directory).try_output({"ls-files", "-z", ":/"});
    if (!listed) return;
    for (const std::string_view path : split(*listed, '\0')) {
      if (is_source_name(path)) add_file(resolved(path));
    }
  }

  const CodeSearch& search_;
  PythonInterpreter& python_;
  CodeSnapshot code_;
  std::set<std::string, std::less<>> names_{"__init__", "__main__", "Makefile"};
  std::set<fs::path> listed_folders_;
  std::set<fs::path> mentioned_folders_;
  std::vector<fs::path> candidates_;  // the entries of those folders that are not mentioned yet
  std::set<fs::path> scanned_;
  std::deque<fs::path> to_scan_;
  std::size_t entries_seen_ = 0;
};

}  // namespace

CodeSnapshot find_code(const CodeSearch& search, PythonInterpreter& python) {
  CHECK(fs::path(search.directory).is_absolute());
  return CodeFinder(search, python).find();
}

}  // namespace laptime
