#include "laptime/ingest/captures.h"

#include <map>
#include <set>

#include "laptime/base/text.h"
#include "laptime/ingest/numbering.h"

namespace laptime {
namespace {

using Members = std::vector<std::size_t>;

class RunFinder {
 public:
  explicit RunFinder(std::span<const ReadFile> files) : files_(files) {
    for (const ReadFile& file : files) times_.push_back(recorded_during(file));
  }

  /// The deepest folder that holds all of `members`, with its last slash.
  [[nodiscard]] std::string common_folder(const Members& members) const {
    std::string_view common = files_[members[0]].name;
    for (const std::size_t member : members) common = shared_folder(common, files_[member].name);
    return std::string(common);
  }

  void split_by_folder(const Members& members, std::vector<Members>& runs) const {
    const std::size_t depth = common_folder(members).size();
    std::map<std::string, Members, decltype(&natural_less)> children(natural_less);
    for (const std::size_t member : members) {
      const std::string& name = files_[member].name;
      const std::size_t slash = name.find('/', depth);
      children[slash == std::string::npos ? "" : name.substr(0, slash)].push_back(member);
    }
    std::map<int, const Members*> holders;
    std::set<int> world_sizes;
    bool apart = false;
    for (const auto& [name, child] : children) {
      for (const std::size_t member : child) {
        for (const RankProfile& rank : files_[member].profile.ranks) {
          apart = holders.try_emplace(rank.rank, &child).first->second != &child || apart;
          if (rank.world_size()) world_sizes.insert(*rank.world_size());
        }
      }
    }
    if (children.size() == 1 || (!apart && world_sizes.size() < 2)) {
      return split_by_time(members, runs);
    }
    for (const auto& [name, child] : children) split_by_folder(child, runs);
  }

 private:
  [[nodiscard]] const RankProfile& first_rank(std::size_t file) const {
    return files_[file].profile.ranks[0];
  }

  /// Clocks may differ, so where every rank has as many files, they go by order alone.
  void add_captures(const std::map<int, Members>& by_rank, std::vector<Members>& captures) const {
    const auto count = [](const auto& entry) { return entry.second.size(); };
    const Members& most = std::ranges::max_element(by_rank, {}, count)->second;
    const std::size_t first = captures.size();
    captures.resize(first + most.size());
    for (const auto& entry : by_rank) {
      const Members& own = entry.second;
      std::size_t next = 0;
      for (std::size_t i = 0; i < own.size(); ++i) {
        const auto distance = [&](std::size_t k) {
          return abs(times_[most[k]].start - times_[own[i]].start);
        };
        const std::size_t last = most.size() - (own.size() - i);
        while (next < last && distance(next + 1) < distance(next)) ++next;
        captures[first + next++].push_back(own[i]);
      }
    }
  }

  /// A file with no number joins the capture that was going on at its time.
  void add_unnumbered(std::size_t file, std::vector<Members>& captures) const {
    const auto found = std::ranges::find_if(captures, [&](const Members& capture) {
      return !intersect(times_[capture[0]], times_[file]).empty() ||
             !intersect(times_[capture.back()], times_[file]).empty();
    });
    (found == captures.end() ? captures.emplace_back() : *found).push_back(file);
  }

  void split_by_time(Members members, std::vector<Members>& runs) const {
    std::ranges::stable_sort(members, {}, [&](std::size_t file) { return times_[file].start; });
    std::optional<int> stated;
    for (const std::size_t file : members) stated = std::max(stated, first_rank(file).world_size());
    std::map<int, std::map<int, Members>> by_world_size;
    for (const std::size_t file : members) {
      const RankProfile& rank = first_rank(file);
      if (rank.rank == kUnnumbered) continue;
      by_world_size[rank.world_size().value_or(stated.value_or(0))][rank.rank].push_back(file);
    }
    std::vector<Members> captures;
    for (const auto& [size, by_rank] : by_world_size) add_captures(by_rank, captures);
    for (const std::size_t file : members) {
      if (first_rank(file).rank == kUnnumbered) add_unnumbered(file, captures);
    }
    std::ranges::stable_sort(captures, {},
                             [&](const Members& one) { return times_[one[0]].start; });
    for (Members& capture : captures) std::ranges::sort(runs.emplace_back(std::move(capture)));
  }

  std::span<const ReadFile> files_;
  std::vector<Interval> times_;
};

/// The shortest PATH that selects the run at `position`.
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
  return inputs.is_pattern ? inputs.root + "@" + std::to_string(position + 1)
                           : folder + "@" + std::to_string(number);
}

}  // namespace

std::vector<FileSet> find_runs(std::span<const ReadFile> files, const Listing& inputs) {
  Members usable;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i].usable()) usable.push_back(i);
  }
  if (usable.empty()) return {};
  const RunFinder finder(files);
  std::vector<Members> groups;
  finder.split_by_folder(usable, groups);
  std::vector<FileSet> runs;
  for (Members& group : groups) {
    std::string folder = finder.common_folder(group);
    if (folder.size() > 1) folder.pop_back();
    runs.push_back({"", std::move(folder), std::move(group)});
  }
  for (std::size_t i = 0; i < runs.size(); ++i) {
    runs[i].name = runs.size() == 1 ? display_name(inputs.root) : name_run(runs, i, files, inputs);
  }
  return runs;
}

}  // namespace laptime
