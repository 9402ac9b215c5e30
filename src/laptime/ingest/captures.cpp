#include "laptime/ingest/captures.h"

#include <map>
#include <set>

#include "laptime/base/text.h"
#include "laptime/ingest/numbering.h"

namespace laptime {
namespace {

using FileIndices = std::vector<std::size_t>;

class RunFinder {
 public:
  explicit RunFinder(std::span<const ReadFile> files) : files_(files) {
    for (const ReadFile& file : files) times_.push_back(recording_interval(file));
  }

  /// Returns the deepest folder that holds all of `members`, with its last slash.
  [[nodiscard]] std::string common_folder(const FileIndices& members) const {
    std::string_view common = files_[members[0]].name;
    for (const std::size_t member : members) common = shared_folder(common, files_[member].name);
    return std::string(common);
  }

  /// Appends the runs among `members` to `runs`. Subfolders are separate runs if they share a rank
  /// or differ in world size.
  void split_by_folder(const FileIndices& members, std::vector<FileIndices>& runs) const {
    const std::size_t depth = common_folder(members).size();
    std::map<std::string, FileIndices, decltype(&natural_less)> children(natural_less);
    for (const std::size_t member : members) {
      const std::string& name = files_[member].name;
      const std::size_t slash = name.find('/', depth);
      std::string subfolder;
      if (slash != std::string::npos) subfolder = name.substr(0, slash);
      children[subfolder].push_back(member);
    }
    std::map<int, const FileIndices*> folder_of_rank;
    std::set<int> world_sizes;
    bool share_a_rank = false;
    for (const auto& [name, child] : children) {
      for (const std::size_t member : child) {
        for (const RankProfile& rank : files_[member].profile.ranks) {
          const FileIndices* first_folder =
              folder_of_rank.try_emplace(rank.rank, &child).first->second;
          if (first_folder != &child) share_a_rank = true;
          if (const std::optional<int> size = rank.world_size()) world_sizes.insert(*size);
        }
      }
    }
    if (children.size() == 1 || (!share_a_rank && world_sizes.size() < 2)) {
      split_by_time(members, runs);
      return;
    }
    for (const auto& [name, child] : children) split_by_folder(child, runs);
  }

 private:
  [[nodiscard]] const RankProfile& first_rank(std::size_t file) const {
    return files_[file].profile.ranks[0];
  }

  /// Makes one capture for each file of the rank that has the most files. Every other file joins,
  /// in order, the capture that began nearest to it. Hosts' clocks may differ, so a rank with a
  /// file for every capture is matched by order alone.
  void add_captures(const std::map<int, FileIndices>& by_rank,
                    std::vector<FileIndices>& captures) const {
    const auto count = [](const auto& entry) { return entry.second.size(); };
    const FileIndices& reference = std::ranges::max_element(by_rank, {}, count)->second;
    const std::size_t first = captures.size();
    captures.resize(first + reference.size());
    for (const auto& entry : by_rank) {
      const FileIndices& own = entry.second;
      std::size_t next = 0;
      for (std::size_t i = 0; i < own.size(); ++i) {
        const auto distance = [&](std::size_t k) {
          return abs(times_[reference[k]].start - times_[own[i]].start);
        };
        // Each of the rank's later files must still have a capture left.
        const std::size_t last = reference.size() - (own.size() - i);
        while (next < last && distance(next + 1) < distance(next)) ++next;
        captures[first + next++].push_back(own[i]);
      }
    }
  }

  /// A file with no number joins the capture that was going on at its time.
  void add_unnumbered(std::size_t file, std::vector<FileIndices>& captures) const {
    const auto found = std::ranges::find_if(captures, [&](const FileIndices& capture) {
      return !intersect(times_[capture[0]], times_[file]).empty() ||
             !intersect(times_[capture.back()], times_[file]).empty();
    });
    if (found == captures.end()) {
      captures.emplace_back().push_back(file);
    } else {
      found->push_back(file);
    }
  }

  /// Appends the captures among `members` to `runs`, in order of time.
  void split_by_time(FileIndices members, std::vector<FileIndices>& runs) const {
    std::ranges::stable_sort(members, {}, [&](std::size_t file) { return times_[file].start; });
    std::optional<int> max_world_size;
    for (const std::size_t file : members) {
      max_world_size = std::max(max_world_size, first_rank(file).world_size());
    }
    std::map<int, std::map<int, FileIndices>> by_world_size;
    for (const std::size_t file : members) {
      const RankProfile& rank = first_rank(file);
      if (rank.rank == kUnnumbered) continue;
      const int world_size = rank.world_size().value_or(max_world_size.value_or(0));
      by_world_size[world_size][rank.rank].push_back(file);
    }
    std::vector<FileIndices> captures;
    for (const auto& [size, by_rank] : by_world_size) add_captures(by_rank, captures);
    for (const std::size_t file : members) {
      if (first_rank(file).rank == kUnnumbered) add_unnumbered(file, captures);
    }
    std::ranges::stable_sort(captures, {},
                             [&](const FileIndices& one) { return times_[one[0]].start; });
    for (FileIndices& capture : captures) std::ranges::sort(runs.emplace_back(std::move(capture)));
  }

  std::span<const ReadFile> files_;
  std::vector<Interval> times_;
};

/// Returns the shortest PATH that selects the run at `position`.
std::string name_run(const std::vector<FileSet>& runs, std::size_t position,
                     std::span<const ReadFile> files, const Listing& inputs) {
  const FileSet& run = runs[position];
  std::size_t sharing = 0;
  std::size_t number = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (is_within(runs[i].folder, run.folder)) ++sharing;
    if (i == position) number = sharing;
  }
  std::string folder = run.folder.empty() ? "." : run.folder;
  if (sharing == 1) return folder;
  if (run.files.size() == 1) return files[run.files[0]].name;
  if (inputs.is_pattern) return inputs.root + "@" + std::to_string(position + 1);
  return folder + "@" + std::to_string(number);
}

}  // namespace

std::vector<FileSet> find_runs(std::span<const ReadFile> files, const Listing& inputs) {
  FileIndices usable;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i].usable()) usable.push_back(i);
  }
  if (usable.empty()) return {};
  const RunFinder finder(files);
  std::vector<FileIndices> groups;
  finder.split_by_folder(usable, groups);
  std::vector<FileSet> runs;
  for (FileIndices& group : groups) {
    std::string folder = finder.common_folder(group);
    if (folder.size() > 1) folder.pop_back();
    runs.push_back({"", std::move(folder), std::move(group)});
  }
  if (runs.size() == 1) {
    runs[0].name = display_name(inputs.root);
    return runs;
  }
  for (std::size_t i = 0; i < runs.size(); ++i) runs[i].name = name_run(runs, i, files, inputs);
  return runs;
}

}  // namespace laptime
