#include "laptime/commands/save/replace.h"

#include <fmt/format.h>

#include <filesystem>
#include <functional>

#include "laptime/base/error.h"
#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/text.h"
#include "laptime/model/profile/profile_file.h"

namespace laptime {
namespace {

namespace fs = std::filesystem;

/// Returns the ranks of a saved profile. A damaged one has none, since it is of no use to keep.
std::vector<int> saved_ranks(const std::string& path) {
  std::vector<int> ranks;
  try {
    for (const RankProfile& rank : deserialise(read_dataset_file(path)).ranks) {
      ranks.push_back(rank.rank);
    }
  } catch (const Error&) {
    return {};
  }
  return ranks;
}

/// Returns what is at `path`, or throws if a file of the kind `written` must not replace it.
Existing checked_existing(const std::string& path, Existing written) {
  const Existing existing = with_error_prefix(path, [&] { return existing_at(path); });
  if (existing == written || existing == Existing::kNothing || existing == Existing::kNoData ||
      existing == Existing::kReport) {
    return existing;
  }
  throw Error(fmt::format("{}: is {}, so it is not written over; name another file, or remove it",
                          path, description(existing)));
}

}  // namespace

void refuse_same_file(const std::string& output, const std::vector<std::string>& others) {
  if (output.empty()) throw Error("the name of the file to write is empty");
  if (output == "-") return;
  for (const std::string& other : others) {
    const std::string path = other == "-" ? "/dev/stdin" : other;
    // A pipe or a device, such as /dev/null, may be used twice.
    if (is_same_file(output, path) && !fs::is_other(output)) {
      throw Error(output + ": this command already uses that file; write to another");
    }
  }
}

void refuse_to_overwrite(const std::string& path, Existing written) {
  checked_existing(path, written);
}

void refuse_to_overwrite(const std::string& path, const Profile& profile) {
  if (checked_existing(path, Existing::kSavedProfile) != Existing::kSavedProfile) return;
  const std::vector<int> earlier = saved_ranks(path);
  if (earlier.empty()) return;
  for (const RankProfile& rank : profile.ranks) {
    if (std::ranges::count(earlier, rank.rank) > 0) return;
  }
  throw Error(
      fmt::format("{}: is the saved profile of rank {}, which this one lacks, so it is not written "
                  "over; name another file, or remove it",
                  path, ranges_text(earlier)));
}

Warnings prepare_to_overwrite(const std::string& path, Existing written) {
  const Existing existing = checked_existing(path, written);
  if (existing != Existing::kBenchResult && existing != Existing::kLoadResult) return {};
  const fs::path folder = fs::path(path).parent_path() / ".previous";
  make_folder(folder);
  const std::string copy = unused_path(folder / fs::path(path).filename());
  write_file(copy, read_whole_file(path));
  return {{"result-kept", path + ": its earlier result is now " + copy}};
}

std::string side_file_path(const std::string& path, Existing written) {
  return unused_path(path, [&](const std::string& taken) { return existing_at(taken) == written; });
}

}  // namespace laptime
