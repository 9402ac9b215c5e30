#include "laptime/ingest/numbering.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <map>
#include <set>

#include "laptime/base/error.h"
#include "laptime/base/text.h"

namespace laptime {
namespace {

// A counter in the names may skip the ranks that were not traced. One that reaches this many times
// the number of files is more likely a step or a process id.
constexpr int kMaxCounterPerFile = 2;

bool is_unnumbered(const ReadFile& file) {
  return file.usable() && file.profile.ranks[0].rank == kUnnumbered;
}

/// A name can number one rank, but not the several processes of one file.
bool can_be_numbered_by_name(const ReadFile& file) {
  return is_unnumbered(file) && file.profile.ranks.size() == 1;
}

void set_rank(ReadFile& file, int number, RankSource source) {
  file.profile.ranks[0].rank = number;
  file.profile.ranks[0].rank_source = source;
}

/// Returns each run of digits in a file's name; nothing for one that is too long for an int.
std::vector<std::optional<int>> numbers_in(std::string_view name) {
  std::vector<std::optional<int>> numbers;
  for (name.remove_prefix(name.rfind('/') + 1); !name.empty();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
    if (digits > 0) numbers.push_back(parse_number<int>(name.substr(0, digits)));
    name.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  return numbers;
}

/// Numbers the files by the first number in their names that differs in each and starts at 0.
void number_by_counter(const std::vector<ReadFile*>& files) {
  std::vector<std::vector<std::optional<int>>> fields;
  fields.reserve(files.size());
  for (const ReadFile* file : files) fields.push_back(numbers_in(file->name));
  for (std::size_t field = 0; field < fields[0].size(); ++field) {
    std::set<int> values;
    for (const auto& numbers : fields) {
      if (numbers.size() != fields[0].size()) continue;
      if (const std::optional<int> number = numbers[field]) values.insert(*number);
    }
    if (values.size() < files.size() || *values.begin() != 0 ||
        *values.rbegin() >= kMaxCounterPerFile * std::ssize(files)) {
      continue;
    }
    for (std::size_t i = 0; i < files.size(); ++i) {
      set_rank(*files[i], fields[i][field].value(), RankSource::kFileName);
    }
    return;
  }
}

}  // namespace

std::optional<int> rank_in_path(const std::string& path) {
  static const std::array<RE2, 4> patterns{
      R"((?i)global[-_]?rank[-_=. ]?(\d{1,6})(?:[^\d/][^/]*)?$)",
      R"((?i)(?:^|[^a-z])rank[-_=. ]?(\d{1,6})(?:[^\d/][^/]*)?$)",
      R"((?i)(?:^|/)rank[-_= ]?(\d{1,6})/(?:[^/]*/)?[^/]*$)",
      R"((?i)(?:^|[^a-z])worker[-_=. ]?(\d{1,6})(?:[^\d/][^/]*)?$)"};
  for (const RE2& pattern : patterns) {
    if (int number = 0; RE2::PartialMatch(path, pattern, &number)) return number;
  }
  return std::nullopt;
}

Interval recording_interval(const ReadFile& file) {
  Interval all{kLatestTime, kEarliestTime};
  for (const RankProfile& rank : file.profile.ranks) {
    if (!rank.capture) return {};
    all = {std::min(all.start, rank.capture->times().start),
           std::max(all.end, rank.capture->times().end)};
  }
  return all;
}

void number_ranks_by_name(std::span<ReadFile> files) {
  std::vector<std::pair<ReadFile*, int>> numbered;
  std::map<std::pair<std::string, int>, Interval> last_seen;  // by folder and number
  for (ReadFile& file : files) {
    if (!can_be_numbered_by_name(file)) continue;
    const std::optional<int> number = rank_in_path(file.name);
    if (!number) continue;
    Interval& seen = last_seen[{folder_of(file.name), *number}];
    const Interval own = recording_interval(file);
    if (own != seen && !intersect(seen, own).empty()) return;
    seen = own;
    numbered.emplace_back(&file, *number);
  }
  for (const auto& [file, number] : numbered) set_rank(*file, number, RankSource::kFileName);
}

void number_remaining_ranks(std::span<ReadFile> files) {
  std::vector<ReadFile*> unnumbered;
  std::map<int, const ReadFile*> taken;
  for (ReadFile& file : files) {
    if (is_unnumbered(file)) unnumbered.push_back(&file);
    for (const RankProfile& rank : file.profile.ranks) {
      if (rank.rank == kUnnumbered) continue;
      if (const auto [other, is_new] = taken.emplace(rank.rank, &file); !is_new) {
        throw Error(fmt::format("{} and {} are both rank {}; `laptime diff` compares two runs",
                                other->second->name, file.name, rank.rank));
      }
    }
  }
  if (taken.empty() && unnumbered.size() > 1 &&
      std::ranges::all_of(unnumbered, [](auto* f) { return can_be_numbered_by_name(*f); })) {
    number_by_counter(unnumbered);
  }
  int next = 0;
  for (ReadFile* file : unnumbered) {
    for (RankProfile& rank : file->profile.ranks) {
      while (taken.contains(next)) ++next;
      if (rank.rank != kUnnumbered) continue;
      rank.rank = next++;
      rank.rank_source = RankSource::kOrder;
    }
  }
}

}  // namespace laptime
