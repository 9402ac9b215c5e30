#include "laptime/measure/bisect/untracked.h"

#include <re2/re2.h>

#include <set>

#include "laptime/base/error.h"
#include "laptime/base/hash.h"
#include "laptime/ingest/inputs.h"
#include "laptime/measure/machine/code_files.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

// With these limits, copying takes seconds and little of a quota.
constexpr std::uintmax_t kMaxCopiedEntryBytes = std::uintmax_t{256} << 20U;
constexpr std::uintmax_t kMaxCopiedBytes = std::uintmax_t{1} << 30U;
constexpr std::size_t kMaxFilesInCopiedEntry = 10'000;

/// Such a folder names the user's checkout inside, so a build in its copy would compile that one.
bool is_build_folder(const fs::path& folder) {
  std::error_code error;
  return fs::exists(folder / "CMakeCache.txt", error) || fs::exists(folder / "build.ninja", error);
}

bool is_build_product(const fs::path& path) {
  static const RE2 names(R"(.*\.(o|a|d|so(\.\d+)*|egg-info)|_?build|dist|target)");
  return RE2::FullMatch(path.filename().string(), names);
}

bool is_left_out(const fs::path& path, bool builds) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (fs::is_other(status) || (builds && is_build_product(path))) return true;
  return fs::is_directory(status) && (is_ignored_folder(path) || (builds && is_build_folder(path)));
}

}  // namespace

UntrackedFiles::UntrackedFiles(const Repository& checkout, const std::vector<std::string>& links,
                               bool builds)
    : top_(checkout.top()),
      entries_(checkout.entries({"ls-files", "-z", "--others", "--directory"})) {
  for (std::string& entry : entries_) {
    if (entry.ends_with('/')) entry.pop_back();
  }
  for (const std::string& link : links) add_link(link);
  for (const std::string& entry : entries_) add_copies(entry, builds);
}

void UntrackedFiles::add_link(const std::string& typed) {
  fs::path whole = fs::absolute(typed).lexically_normal();
  if (!whole.has_filename()) whole = whole.parent_path();
  std::error_code error;
  if (!fs::exists(whole, error)) {
    throw Error("--link " + typed + ": there is no such file or folder");
  }
  // If it is a link itself, that is what lies in the checkout.
  const std::string path =
      (fs::canonical(whole.parent_path()) / whole.filename()).lexically_relative(top_);
  if (holds(path)) {
    linked_.push_back(path);
    return;
  }
  const std::size_t before = linked_.size();
  for (const std::string& entry : entries_) {
    if (path == "." || is_within(entry, path)) linked_.push_back(entry);
  }
  if (linked_.size() == before) {
    throw Error("--link " + typed + ": is not among the untracked files of " + top_.string());
  }
}

void UntrackedFiles::add_copies(const std::string& entry, bool builds) {
  std::vector<std::string> files;
  std::uintmax_t bytes = 0;
  std::vector<fs::path> pending{entry};
  while (!pending.empty()) {
    const fs::path path = std::move(pending.back());
    pending.pop_back();
    const auto is_linked = [&](const std::string& link) { return is_within(path.string(), link); };
    if (std::ranges::any_of(linked_, is_linked) || is_left_out(top_ / path, builds)) continue;
    files.push_back(path);
    std::error_code error;
    const fs::file_status status = fs::symlink_status(top_ / path, error);
    if (fs::is_regular_file(status)) bytes += fs::file_size(top_ / path, error);
    if (fs::is_directory(status)) {
      for (fs::directory_iterator it(top_ / path, error), end;
           !error && it != end && pending.size() <= kMaxFilesInCopiedEntry; it.increment(error)) {
        pending.push_back(path / it->path().filename());
      }
    }
    if (bytes > kMaxCopiedEntryBytes || copied_bytes_ + bytes > kMaxCopiedBytes ||
        files.size() + pending.size() > kMaxFilesInCopiedEntry) {
      too_large_.push_back(entry);
      return;
    }
  }
  copied_bytes_ += bytes;
  copied_.insert(copied_.end(), files.begin(), files.end());
}

void UntrackedFiles::add_to(const fs::path& root) const {
  const auto is_wanted = [&](const std::string& path) {
    std::error_code error;
    if (fs::exists(fs::symlink_status(root / path, error)) || !stays_within(root, path)) {
      return false;
    }
    fs::create_directories((root / path).parent_path(), error);
    return !error;
  };
  for (const std::string& path : linked_) {
    if (is_wanted(path)) fs::create_symlink(top_ / path, root / path);
  }
  for (const std::string& path : copied_) {
    if (!is_wanted(path)) continue;
    // A file that has gone or cannot be read is left out. A command that needs it says so.
    std::error_code error;
    const fs::file_status status = fs::symlink_status(top_ / path, error);
    if (fs::is_symlink(status)) {
      // A link such as "latest" must not lead back into the checkout.
      fs::path target = fs::read_symlink(top_ / path, error);
      const fs::path real = fs::weakly_canonical(target, error);
      if (target.is_absolute() && is_within(real.string(), top_.string())) {
        target = root / real.lexically_relative(top_);
      }
      fs::create_symlink(target, root / path, error);
    } else if (fs::is_directory(status)) {
      fs::create_directory(root / path, error);
    } else if (fs::copy_file(top_ / path, root / path, error)) {
      // A build must see that it is older than the source that was just checked out.
      fs::last_write_time(root / path, fs::last_write_time(top_ / path, error), error);
    }
  }
}

bool UntrackedFiles::holds(const std::string& path) const {
  return std::ranges::any_of(entries_,
                             [&](const std::string& entry) { return is_within(path, entry); });
}

std::string UntrackedFiles::fingerprint() const {
  std::string text;
  for (const std::string& path : std::set(copied_.begin(), copied_.end())) {
    if (is_source_name(path) || is_settings_name(path)) {
      text += path + '\0' + hash_file(top_ / path);
    }
  }
  return fingerprint_of(text);
}

bool stays_within(const fs::path& root, const std::string& path) {
  std::error_code error;
  const fs::path folder = fs::weakly_canonical((root / path).parent_path(), error);
  return !error && is_within(folder.string(), root.string());
}

}  // namespace laptime
