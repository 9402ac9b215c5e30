#include "laptime/measure/machine/code_search.h"

#include <re2/re2.h>
#include <unistd.h>

#include <deque>
#include <random>
#include <set>
#include <utility>

#include "laptime/base/hash.h"
#include "laptime/base/io/process.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/secrets/names.h"
#include "laptime/base/text.h"
#include "laptime/measure/machine/packages.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

// Larger files are data sets and checkpoints, unless they are programs.
constexpr std::uintmax_t kLargestSettingsFile = std::uintmax_t{4} << 20U;
constexpr std::uintmax_t kLargestHashedFile = std::uintmax_t{256} << 20U;
// These bound the search at a few seconds on a network file system.
constexpr std::size_t kMostEntriesInFolder = 5000;
constexpr std::size_t kMostEntries = 50'000;
constexpr std::size_t kMostFilesSearched = 300;

bool has_ending(const fs::path& path, const RE2& endings) {
  return RE2::FullMatch(path.extension().string(), endings);
}

bool is_executable(const fs::path& path) {
  return !path.has_extension() && ::access(path.c_str(), X_OK) == 0;
}

bool is_source_name(const fs::path& path) {
  static const RE2 endings(
      R"(\.(py|pyx|sh|bash|zsh|sbatch|slurm|c|cc|cpp|cxx|cu|cuh|h|hpp|hip|rs|go|jl|lua|js|ts|pl|)"
      R"(rb|r|java|scala|mk|cmake))");
  return has_ending(path, endings) || path.filename() == "Makefile";
}

bool is_settings_name(const fs::path& path) {
  static const RE2 endings(R"(\.(ya?ml|toml|gin|ini|cfg|conf))");
  return has_ending(path, endings);
}

bool is_code_name(const fs::path& path) {
  return is_source_name(path) || is_settings_name(path) || path.extension() == ".so" ||
         is_executable(path);
}

/// Images keep their own programs in /usr/local and /usr/src.
bool is_of_the_system(const fs::path& path) {
  static const RE2 system("/(usr|s?bin|lib\\w*|etc|dev|proc|sys|run)(/.*)?");
  static const RE2 own("/usr/(local|src)/.*");
  return RE2::FullMatch(path.string(), system) && !RE2::FullMatch(path.string(), own);
}

/// Notes and logs are no code, and a token's file changes when the token does.
bool is_never_code(const fs::path& path) {
  static const RE2 endings(R"(\.(log|out|err|md|rst|html|svg|png|pyc|lock))");
  const bool is_program = path.extension() == ".out" && ::access(path.c_str(), X_OK) == 0;
  const Secrecy secrecy = secrecy_of(path.stem().string());
  const bool is_settings = is_settings_name(path) || path.extension() == ".json";
  const bool holds_secret =
      secrecy == Secrecy::kCertain || (secrecy == Secrecy::kPossible && !is_settings);
  return (has_ending(path, endings) && !is_program) || (holds_secret && !is_source_name(path)) ||
         path.extension() == ".key" || is_of_the_system(path);
}

/// Environments, caches, and laptime's own records and sweeps.
bool is_foreign_folder(const fs::path& path) {
  static const RE2 names(R"(\..*|__pycache__|node_modules|site-packages)");
  const auto holds = [&](const char* name) {
    std::error_code error;
    return fs::exists(path / name, error);
  };
  return RE2::FullMatch(path.filename().string(), names) || holds("pyvenv.cfg") ||
         holds("conda-meta") || holds("sweep.json") || (holds("repro.sh") && holds("output.log"));
}

/// Empty if the file is gone.
std::string hash_of(const fs::path& path) {
  std::error_code absent;
  const std::uintmax_t size = fs::file_size(path, absent);
  if (absent) return "";
  return fingerprint_of(size > kLargestHashedFile ? std::to_string(size) : read_if_there(path));
}

class CodeFinder {
 public:
  explicit CodeFinder(const CodeSearch& search) : search_(search), code_{search.directory} {}

  Code find() && {
    open_project(code_.directory);
    for (const std::string& folder : folders_in("PYTHONPATH")) open_project(resolved(folder));
    for (const std::string& word : search_.words) add_word(word);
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

  /// Null if it is no code.
  CodeFile* add_file(const fs::path& path) {
    const std::string key = path.lexically_relative(code_.directory);
    if (const auto known = code_.files.find(key); known != code_.files.end()) return &known->second;
    std::error_code error;
    if (!fs::is_regular_file(path, error) || is_never_code(path)) return nullptr;
    const bool is_large = fs::file_size(path, error) > kLargestSettingsFile;
    if (is_large && !is_code_name(path)) return nullptr;
    const bool is_script =
        !is_large && is_executable(path) && read_if_there(path).starts_with("#!");
    return &(code_.files[key] = {.hash = hash_of(path),
                                 .is_source = is_source_name(path) || is_script,
                                 .modified = fs::last_write_time(path, error)});
  }

  /// The file is in use, so the names in it count too.
  CodeFile* add_used_file(const fs::path& path) {
    CodeFile* file = add_file(path);
    if (file == nullptr) return nullptr;
    file->is_used = true;
    if (searched_.size() < kMostFilesSearched && searched_.insert(path).second) {
      to_search_.push_back(path);
    }
    return file;
  }

  void add_word(const std::string& word) {
    static const RE2 path_in_word(R"(([\w./+@-]+))", RE2::Latin1);
    std::vector<std::string> paths{word};
    std::string piece;
    for (re2::StringPiece rest(word); RE2::FindAndConsume(&rest, path_in_word, &piece);) {
      paths.push_back(piece);
    }
    for (const std::string& text : paths) {
      note_folder(resolved(text));
      CodeFile* file = add_path(resolved(text));
      if (file == nullptr) continue;
      file->is_named = true;
      file->is_source = file->is_source || is_settings_name(text);
    }
    note_names(word);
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

  CodeFile* add_path(const fs::path& path) {
    CodeFile* file = add_used_file(path);
    if (file != nullptr && file->is_source) open_folder(path.parent_path());
    return file;
  }

  void note_names(std::string_view text) {
    static const RE2 name(R"(([\w.-]+))", RE2::Latin1);
    std::string found;
    for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, name, &found);) {
      for (const std::string_view part : split(found, '.')) names_.emplace(part);
      names_.insert(found);
    }
  }

  void search_file(const fs::path& path) {
    static const RE2 outer_path(R"((?:^|[\s"'=])((?:\.\.)?/[\w./+-]+))", RE2::Latin1);
    std::error_code error;
    if (fs::file_size(path, error) > kLargestSettingsFile) return;
    const std::string text = read_if_there(path);
    note_names(text);
    std::string found;
    for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, outer_path, &found);) {
      for (const fs::path& base : {fs::path(code_.directory), path.parent_path()}) {
        const fs::path named = (base / found).lexically_normal();
        note_folder(named);
        if (is_code_name(found)) add_path(named);
      }
    }
  }

  /// In order; none for a data set.
  std::vector<fs::path> entries_of(const fs::path& folder) {
    std::vector<fs::path> entries;
    std::error_code error;
    for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
      if (entries.size() == kMostEntriesInFolder) return {};  // it is a data set
      if (++entries_seen_ > kMostEntries) {
        code_.is_complete = false;
        return {};
      }
      entries.push_back(it->path());
    }
    std::ranges::sort(entries);
    return entries;
  }

  /// Its entries become code once they are named. Gives them, unless it was open already.
  std::vector<fs::path> open_folder(const fs::path& folder) {
    if (!opened_.insert(folder / "").second) return {};
    std::vector<fs::path> entries = entries_of(folder);
    unnamed_.insert(unnamed_.end(), entries.begin(), entries.end());
    return entries;
  }

  /// The command may go there, import from it, or read a model's settings in it. It may as well
  /// hold data, so of the folders in it only packages count. Those at the root, as /tmp, are
  /// shared.
  void note_folder(const fs::path& folder) {
    std::error_code error;
    const bool is_shared = (folder / "").parent_path().parent_path() == "/";
    if (is_shared || !fs::is_directory(folder, error) || is_of_the_system(folder)) return;
    if (is_foreign_folder(folder) || opened_.contains(folder / "")) return;
    if (!noted_.insert(folder / "").second) return;
    for (const fs::path& entry : entries_of(folder)) {
      if (!fs::is_directory(entry, error) || fs::exists(entry / "__init__.py", error)) {
        unnamed_.push_back(entry);
      }
    }
  }

  void open_project(const fs::path& folder) {
    for (const fs::path& entry : open_folder(folder)) {
      if (is_source_name(entry)) add_file(entry);
    }
  }

  /// A package may load any of its files without naming them.
  void add_tree(const fs::path& folder) {
    if (is_foreign_folder(folder)) return;
    for (const fs::path& entry : open_folder(folder)) {
      std::error_code error;
      if (fs::is_directory(fs::symlink_status(entry, error))) {
        add_tree(entry);
      } else if (is_code_name(entry)) {
        add_file(entry);
      }
    }
  }

  [[nodiscard]] bool is_named(const fs::path& entry) const {
    const std::string name = entry.filename();
    return names_.contains(name) ||
           (names_.contains(name.substr(0, name.find('.'))) && is_code_name(entry));
  }

  void follow_names() {
    for (bool has_grown = true; has_grown;) {
      for (; !to_search_.empty(); to_search_.pop_front()) search_file(to_search_.front());
      has_grown = false;
      for (const fs::path& entry : std::exchange(unnamed_, {})) {
        if (!is_named(entry)) {
          unnamed_.push_back(entry);
          continue;
        }
        has_grown = true;
        std::error_code error;
        if (fs::is_directory(entry, error)) add_tree(entry);
        add_used_file(entry);
      }
    }
  }

  void add_installed_packages() {
    const std::vector<InstalledPackage> packages = installed_packages(search_.python);
    for (const InstalledPackage& package : packages) {
      if (package.project.empty()) continue;
      for (const char* below : {"", "src", "python"}) {
        open_folder(fs::path(package.project) / below);
      }
    }
    follow_names();
    const auto is_imported = [&](const std::string& module) { return names_.contains(module); };
    for (const InstalledPackage& package : packages) {
      if (package.project.empty() && std::ranges::any_of(package.modules, is_imported)) {
        code_.files[package.manifest] = {.hash = hash_of(package.manifest), .is_source = true};
      }
    }
  }

  void add_tracked_files() {
    const std::optional<ProgramOutput> listed =
        capture_program({"git", "-C", code_.directory, "ls-files", "-z", ":/"}, 20s);
    if (!listed || listed->status != 0) return;
    for (const std::string_view path : split(listed->text, '\0')) {
      if (is_source_name(path)) add_file(resolved(path));
    }
  }

  const CodeSearch& search_;
  Code code_;
  std::set<std::string, std::less<>> names_{"__init__", "__main__", "Makefile"};
  std::set<fs::path> opened_;
  std::set<fs::path> noted_;
  std::vector<fs::path> unnamed_;  // the entries of those folders that nothing has named yet
  std::set<fs::path> searched_;
  std::deque<fs::path> to_search_;
  std::size_t entries_seen_ = 0;
};

}  // namespace

std::vector<std::string> changed_files(const Code& code) {
  std::vector<std::string> paths;
  for (const auto& [path, file] : code.files) {
    const std::string hash = hash_of(fs::path(code.directory) / path);
    // People clear old results away, and a command that lacks its settings fails by itself.
    if (hash != file.hash && (file.is_source || !hash.empty())) paths.push_back(path);
  }
  return paths;
}

void forget_outputs(Code& code) {
  std::erase_if(code.files, [&](const auto& entry) {
    const auto& [name, file] = entry;
    if (file.is_source) return false;
    const fs::path path = fs::path(code.directory) / name;
    std::error_code absent;
    if (file.modified != fs::file_time_type{} &&
        fs::last_write_time(path, absent) != file.modified) {
      return true;
    }
    return hash_of(path) != file.hash;
  });
}

Code find_code(const CodeSearch& search) {
  return CodeFinder(search).find();
}

std::string unique_fingerprint() {
  std::random_device random;
  return fingerprint_of(std::to_string(random()) + " " + std::to_string(random()));
}

}  // namespace laptime
