#include "laptime/ingest/inputs.h"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/ingest/siblings.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

/// A broken link counts as existing, so that the attempt to read it says what is wrong.
bool path_exists(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

std::uint64_t size_of(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

class FolderWalk {
 public:
  explicit FolderWalk(std::vector<Input>& files) : files_(files) {}

  /// Adds a file, or all the files under a folder. Links are followed, but no file is added twice.
  /// Pipes and devices are skipped, since reading them could block.
  void add(const fs::path& path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    fs::path real = fs::canonical(path, error);
    if (error) real = path;
    if (fs::is_other(status) || !seen_.insert(real).second) return;
    if (!fs::is_directory(status)) {
      files_.push_back({path, "", false, size_of(path)});
      return;
    }
    std::vector<std::string> children;
    for (fs::directory_iterator it(path, error); !error && it != fs::directory_iterator();
         it.increment(error)) {
      // Hidden files belong to editors, version control and other systems.
      if (!it->path().filename().string().starts_with('.')) children.push_back(it->path());
    }
    if (error) files_.push_back({path});  // reading it will say why it cannot be read
    std::ranges::sort(children, natural_less);
    // Links go last, so that a run keeps its own name when a link such as "latest" points at it.
    std::stable_partition(children.begin(), children.end(),
                          [&](auto& child) { return !fs::is_symlink(child, error); });
    for (const std::string& child : children) add(child);
  }

 private:
  std::vector<Input>& files_;
  std::set<fs::path> seen_;
};

std::vector<std::string> expand_pattern(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> guard(&found, globfree);
  if (::glob(pattern.c_str(), GLOB_BRACE | GLOB_TILDE, nullptr, &found) != 0) return {};
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(paths, natural_less);
  return paths;
}

/// Splits a path such as "runs.tar/a/b" into the file "runs.tar" and the part inside it. Returns
/// nothing if no leading part of the path is a file.
std::optional<Input> input_inside_archive(const std::string& path) {
  std::error_code error;
  for (auto slash = path.find('/', 1); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    const std::string file = path.substr(0, slash);
    if (fs::is_regular_file(file, error)) {
      return Input{file, path.substr(slash + 1), true, size_of(file)};
    }
  }
  return std::nullopt;
}

/// Lists a PATH that names nothing on the disk, and so is a place in an archive or a pattern.
void list_absent_path(const std::string& path, Listing& inputs) {
  const std::string& root = inputs.root;
  if (const std::optional<Input> input = input_inside_archive(root)) {
    inputs.files.push_back(*input);
    return;
  }
  if (contains(root, "://")) {
    throw Error(path + ": is a URL, and laptime reads only files; copy it here first");
  }
  if (root.find_first_of("*?[{") == std::string::npos) {
    // Unlike a damaged rank, a mistyped name is no reason to go on with the other files.
    std::error_code error;
    static_cast<void>(fs::symlink_status(root, error));
    throw Error(path + ": cannot be opened: " + error.message());
  }
  inputs.is_pattern = true;
  FolderWalk walk(inputs.files);
  for (const std::string& match : expand_pattern(root)) walk.add(match);
  if (inputs.files.empty()) throw Error(path + ": matches no file");
}

}  // namespace

Listing list_inputs(const std::string& path) {
  Listing inputs{path};
  std::string& root = inputs.root;
  const std::string_view stem = strip_digits(path);
  if (!path_exists(path) && stem.size() > 1 && stem.size() < path.size() && stem.ends_with('@')) {
    inputs.run = parse_number<std::size_t>(path.substr(stem.size())).value_or(0);
    root = stem.substr(0, stem.size() - 1);
  }
  while (root.size() > 1 && root.ends_with('/')) root.pop_back();
  std::error_code error;
  if (root != "-" && fs::is_directory(root, error)) {
    FolderWalk(inputs.files).add(root);
  } else if (root != "-" && !path_exists(root)) {
    list_absent_path(path, inputs);
  } else {
    inputs.files.push_back({root, "", true, size_of(root)});
  }
  gather_csv_sets(inputs.files);
  return inputs;
}

std::optional<std::size_t> selected_run(const Listing& inputs, std::size_t count) {
  if (!inputs.run) return std::nullopt;
  const std::size_t number = *inputs.run;
  if (number == 0 || number > count) {
    throw Error(fmt::format("{}: has no run {}; it holds {}, counted from 1",
                            display_name(inputs.root), number, count_of(count, "run")));
  }
  return number - 1;
}

std::string folder_of(std::string_view path) {
  return std::string(path.substr(0, path.rfind('/') + 1));
}

std::string parent_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos) return ".";
  return path.substr(0, slash);
}

std::string display_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

std::string_view shared_folder(std::string_view a, std::string_view b) {
  a = a.substr(0, static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin()));
  return a.substr(0, a.rfind('/') + 1);
}

bool is_within(std::string_view path, std::string_view folder) {
  return consume(path, folder) &&
         (path.empty() || path.starts_with('/') || folder.empty() || folder.ends_with('/'));
}

}  // namespace laptime
