#include "laptime/ingest/inputs.h"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/ingest/siblings.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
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

  /// Links are followed, but nothing is taken twice. Pipes and devices could block, so are not.
  void add(const fs::path& path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    const fs::path real = fs::canonical(path, error);
    if (fs::is_other(status) || !seen_.insert(error ? path : real).second) return;
    if (!fs::is_directory(status)) return files_.push_back({path, "", false, size_of(path)});
    std::vector<std::string> children;
    for (fs::directory_iterator it(path, error); !error && it != fs::directory_iterator();
         it.increment(error)) {
      // Hidden ones are the leavings of editors, version control and other systems.
      if (!it->path().filename().string().starts_with('.')) children.push_back(it->path());
    }
    if (error) files_.push_back({path});  // reading it will say why it cannot be read
    std::ranges::sort(children, natural_less);
    // A link such as "latest" gives way to what it points at.
    std::stable_partition(children.begin(), children.end(),
                          [&](auto& child) { return !fs::is_symlink(child, error); });
    for (const std::string& child : children) add(child);
  }

 private:
  std::vector<Input>& files_;
  std::set<fs::path> seen_;
};

std::vector<std::string> matches_of(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> guard(&found, globfree);
  if (::glob(pattern.c_str(), GLOB_BRACE | GLOB_TILDE, nullptr, &found) != 0) return {};
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(paths, natural_less);
  return paths;
}

/// The file that `path` goes on from as if it were a folder.
std::optional<Input> place_in_archive(const std::string& path) {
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

}  // namespace

Listing list_inputs(const std::string& path) {
  Listing inputs{path};
  std::string& root = inputs.root;
  const std::string_view stem = strip_digits(path);
  if (!is_there(path) && stem.size() > 1 && stem.size() < path.size() && stem.ends_with('@')) {
    inputs.run = parse_number<std::size_t>(path.substr(stem.size())).value_or(0);
    root = stem.substr(0, stem.size() - 1);
  }
  while (root.size() > 1 && root.ends_with('/')) root.pop_back();
  std::error_code error;
  FolderWalk walk(inputs.files);
  const bool absent = root != "-" && !is_there(root);
  if (root != "-" && fs::is_directory(root, error)) {
    walk.add(root);
  } else if (const auto place = absent ? place_in_archive(root) : std::nullopt) {
    inputs.files.push_back(*place);
  } else if (absent && contains(root, "://")) {
    throw Error(path + ": is a URL, and laptime reads only files; copy it here first");
  } else if (absent && root.find_first_of("*?[{") != std::string::npos) {
    inputs.is_pattern = true;
    for (const std::string& match : matches_of(root)) walk.add(match);
    if (inputs.files.empty()) throw Error(path + ": matches no file");
  } else if (absent) {
    // Unlike a damaged rank, a mistyped name is no reason to go on with the others.
    static_cast<void>(fs::symlink_status(root, error));
    throw Error(path + ": cannot be opened: " + error.message());
  } else {
    inputs.files.push_back({root, "", true, size_of(root)});
  }
  gather_csv_sets(inputs.files);
  return inputs;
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
