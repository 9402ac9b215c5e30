#include "laptime/ingest/store_entries.h"

#include <re2/re2.h>

#include <filesystem>
#include <set>

#include "laptime/base/text.h"
#include "laptime/ingest/numbering.h"
#include "laptime/ingest/records.h"
#include "laptime/ingest/siblings.h"
#include "laptime/model/record/sweep_file.h"

namespace laptime {
namespace {

// More numbered records than this are builds, and no repeats.
constexpr std::size_t kMaxRepeatsOfRun = 50;
// More than this are enough to show their noise as a history does, whatever made them.
constexpr std::size_t kMaxRepeatsBesideHistory = 10;

bool is_beside_runs(const std::string& path) {
  static const RE2 pattern(R"((?i)\.(md|html|svg|png|py|sh|ya?ml|lock)$)", RE2::Latin1);
  return RE2::PartialMatch(path, pattern);
}

/// Returns the name of the run that each file is of, if its path names a rank. That is the folder
/// of its ranks; or, where each of several names there has all the ranks, that name with a "*".
std::vector<std::string> runs_of_ranks(const std::vector<std::string>& paths) {
  static const RE2 from_rank(R"((?i)(?:global[-_]?)?(?:rank|worker)[-_=. ]?\d[^/]*$)", RE2::Latin1);
  std::vector<std::string> folders(paths.size());
  std::vector<std::string> stems(paths.size());
  std::map<std::string, std::set<int>> ranks;  // by folder, and by stem
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::optional<int> rank = rank_in_path(paths[i]);
    if (!rank) continue;
    folders[i] = parent_of(paths[i]);
    while (rank_in_path(folders[i] + "/")) folders[i] = parent_of(folders[i]);
    stems[i] = paths[i];
    RE2::Replace(&stems[i], from_rank, "*");
    ranks[folders[i]].insert(*rank);
    ranks[stems[i]].insert(*rank);
  }
  std::map<std::string, std::set<std::string>> whole_stems;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!folders[i].empty() && ranks[stems[i]] == ranks[folders[i]]) {
      whole_stems[folders[i]].insert(stems[i]);
    }
  }
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (whole_stems[folders[i]].size() > 1) folders[i] = stems[i];
  }
  return folders;
}

/// A shell's pattern puts run-10 before run-2. Paths that differ only in numbers, and are in that
/// order, are put in the order of the numbers.
std::vector<std::string> undo_shell_order(std::vector<std::string> paths) {
  const auto only = [](std::string path, bool digits) {
    std::erase_if(path, [&](char c) { return is_digit(c) != digits; });
    return path;
  };
  const auto is_out_of_order = [&](const std::string& a, const std::string& b) {
    const std::string first = only(a, true);
    const std::string second = only(b, true);
    const std::size_t shared = std::min(first.size(), second.size());
    return only(a, false) != only(b, false) || first.substr(0, shared) > second.substr(0, shared);
  };
  if (std::ranges::is_sorted(paths) ||
      std::ranges::adjacent_find(paths, is_out_of_order) == paths.end()) {
    std::ranges::sort(paths, natural_less);
  }
  return paths;
}

/// Returns the records that each folder holds, if they are numbered as `run --repeats` does it.
std::map<std::string, std::vector<std::string>> numbered_records(
    const std::set<std::string>& records) {
  std::map<std::string, std::vector<std::string>> by_parent;
  for (const std::string& record : records) by_parent[parent_of(record)].push_back(record);
  std::erase_if(by_parent, [&](const auto& entry) {
    const std::vector<std::string>& folders = entry.second;
    const auto is_counted = [&](const std::string& folder) {
      const auto number =
          parse_number<std::size_t>(std::filesystem::path(folder).filename().string());
      return number && *number <= kMaxRepeatsOfRun;
    };
    return !std::ranges::all_of(folders, is_counted) || !records.contains(entry.first + "/1");
  });
  return by_parent;
}

/// Returns the folders of the records in a PATH, finished or not.
std::set<std::string> record_folders_in(const Listing& inputs) {
  std::set<std::string> folders;
  for (const Input& input : inputs.files) {
    const std::string folder = parent_of(input.path);
    const std::string name = "/" + std::filesystem::path(input.path).filename().string();
    if ((name == kRecordFile && is_record(folder)) ||
        (name == kReproScript && std::filesystem::exists(folder + kOutputLog))) {
      folders.insert(folder);
    }
  }
  return folders;
}

/// Returns the outermost record that holds the file.
std::optional<std::string> record_holding(const std::string& path,
                                          const std::set<std::string>& records) {
  std::optional<std::string> outermost;
  for (std::string inner = path, folder; (folder = parent_of(inner)) != inner; inner = folder) {
    if (records.contains(folder)) outermost = folder;
  }
  return outermost;
}

/// `is_only_path` says that the PATH is the whole history, and so is not one run's repeats.
void add_entries(const Listing& inputs, bool is_only_path, std::vector<StoreEntry>& entries) {
  const std::set<std::string> records = record_folders_in(inputs);
  auto repeats = numbered_records(records);
  if (is_only_path) repeats.erase(inputs.root);
  std::vector<std::string> paths;
  paths.reserve(inputs.files.size());
  for (const Input& input : inputs.files) paths.push_back(input.path);
  const std::vector<bool> superseded =
      find_superseded(paths, std::vector<bool>(paths.size(), true));
  const std::vector<std::string> ranked = runs_of_ranks(paths);
  std::map<std::string, std::size_t> by_name;
  const auto entry_named = [&](const std::string& name) -> StoreEntry& {
    if (by_name.try_emplace(name, entries.size()).second) entries.push_back({name, {}, {name}});
    return entries[by_name.at(name)];
  };
  for (std::size_t i = 0; i < paths.size(); ++i) {
    Input input = inputs.files[i];
    if (const std::optional<std::string> record = record_holding(input.path, records)) {
      const std::string parent = parent_of(*record);
      std::vector<std::string>& own =
          entry_named(repeats.contains(parent) ? parent : *record).records;
      if (own.empty() || own.back() != *record) own.push_back(*record);
    } else if (!ranked[i].empty() && !input.named) {
      entry_named(ranked[i]).files.files.push_back(input);
    } else if (input.named || (!superseded[i] && !is_beside_runs(input.path))) {
      input.named = true;
      entry_named(input.path).files.files.push_back(input);
    }
  }
}

}  // namespace

std::vector<StoreEntry> list_store(const std::vector<std::string>& paths) {
  std::vector<StoreEntry> entries;
  for (const std::string& path : undo_shell_order(paths)) {
    add_entries(list_inputs(path), paths.size() == 1, entries);
  }
  return entries;
}

bool holds_stored_runs(const std::string& path) {
  const Listing inputs = list_inputs(path);
  if (inputs.run || inputs.files.size() < 2 || read_sweep_file(inputs.root)) return false;
  const std::set<std::string> records = record_folders_in(inputs);
  if (records.contains(inputs.root)) return false;
  if (records.size() > 1) {
    Warnings given_later;
    const bool may_be_repeats = records.size() <= kMaxRepeatsBesideHistory &&
                                numbered_records(records).contains(inputs.root);
    return !may_be_repeats || find_records(inputs, given_later).size() > 1;
  }
  return std::ranges::count_if(inputs.files, [](const Input& input) {
           return contains(input.path.substr(input.path.rfind('/') + 1), ".laptime");
         }) > 1;
}

}  // namespace laptime
