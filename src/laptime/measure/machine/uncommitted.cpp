#include "laptime/measure/machine/uncommitted.h"

#include "laptime/base/error.h"
#include "laptime/base/io/git.h"
#include "laptime/base/text.h"
#include "laptime/ingest/inputs.h"
#include "laptime/measure/machine/code_files.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

// Before each path, `git status` prints two letters and a space.
constexpr std::size_t kStatusWidth = 3;

/// Returns the paths of the uncommitted code, from the top of the repository.
std::vector<std::string> uncommitted_paths(const Repository& repository, const CodeSnapshot& code) {
  std::map<std::string, const SnapshotFile*> files;
  for (const auto& [path, file] : code.files) {
    const fs::path whole = (fs::path(code.directory) / path).lexically_normal();
    files[whole.lexically_relative(repository.top())] = &file;
  }
  std::vector<std::string> paths;
  for (const std::string& entry :
       repository.entries({"status", "--porcelain", "-z", "--no-renames", "-unormal"})) {
    const std::string path = entry.substr(kStatusWidth);
    const fs::path whole = fs::path(repository.top()) / path;
    std::error_code error;
    if (!entry.starts_with("??") && !fs::is_directory(whole, error)) {
      const bool is_code =
          files.contains(path) || (is_code_name(whole) && !fs::exists(whole, error));
      if (is_code) paths.push_back(path);
      continue;
    }
    // It is untracked, or is a submodule that has changed.
    for (auto it = files.lower_bound(path); it != files.end() && it->first.starts_with(path);
         ++it) {
      const auto& [name, file] = *it;
      if (is_within(name, path) && file->is_used && (file->is_source || is_settings_name(name))) {
        paths.push_back(name);
      }
    }
  }
  return paths;
}

FileVersions versions_of(const Repository& repository, const std::vector<std::string>& paths) {
  FileVersions versions;
  std::vector<std::string> present;
  for (const std::string& path : paths) {
    versions[path] = "";
    std::error_code error;
    if (fs::is_regular_file(fs::path(repository.top()) / path, error)) present.push_back(path);
  }
  if (present.empty()) return versions;
  Repository::Arguments arguments{"hash-object", "--"};
  arguments.insert(arguments.end(), present.begin(), present.end());
  const std::string text = repository.output(arguments);
  const std::vector<std::string_view> ids = split(text, '\n');
  for (std::size_t i = 0; i < present.size(); ++i) versions[present[i]] = ids.at(i);
  return versions;
}

}  // namespace

std::optional<FileVersions> uncommitted_code(const CodeSnapshot& code) {
  const std::optional<Repository> repository = Repository::containing(code.directory);
  if (!repository) return std::nullopt;
  try {
    return versions_of(*repository, uncommitted_paths(*repository, code));
  } catch (const Error&) {
    return std::nullopt;  // A damaged repository must not cost a run its record.
  }
}

std::vector<std::string> changed_tracked_files(const std::string& folder) {
  const std::string text = Repository(folder)
                               .try_output({"status", "--porcelain", "-z", "--no-renames", "-uno"})
                               .value_or("");
  std::vector<std::string> paths;
  for (const std::string_view entry : split(text, '\0')) {
    if (!entry.empty()) paths.emplace_back(entry.substr(kStatusWidth));
  }
  return paths;
}

}  // namespace laptime
