#include "laptime/ingest/assemble.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/ingest/numbering.h"
#include "laptime/ingest/traces.h"

namespace laptime {
namespace {

// A job of many ranks would otherwise bury the report under warnings of one kind.
constexpr std::size_t kMaxWarningsPerCode = 4;

/// Returns the files' warnings. One that several files share is given once, with their count.
Warnings merge_warnings(const std::vector<ReadFile>& files) {
  struct Shared {
    const Warning* warning;
    const ReadFile* first;
    std::size_t others = 0;
  };
  std::vector<Shared> all;
  std::map<std::pair<std::string, std::string>, std::size_t> known;
  for (const ReadFile& file : files) {
    for (const Warning& warning : file.warnings) {
      const auto [found, is_new] = known.try_emplace({warning.code, warning.message}, all.size());
      if (is_new) {
        all.push_back({&warning, &file});
      } else {
        ++all[found->second].others;
      }
    }
  }
  Warnings warnings;
  std::map<std::string, std::size_t> shown;
  std::map<std::string, std::size_t> omitted;
  for (const auto& [warning, first, others] : all) {
    if (files.size() > 1 && ++shown[warning->code] > kMaxWarningsPerCode) {
      omitted[warning->code] += others + 1;
      continue;
    }
    std::string subject = first->name;
    if (others > 0) subject += " and " + count_of(others, "more file");
    warnings.push_back({warning->code, subject + ": " + warning->message});
  }
  for (const auto& [code, count] : omitted) {
    warnings.push_back({code, "the like holds for " + count_of(count, "more file")});
  }
  return warnings;
}

/// Returns a file's name without its folder, its digits, or the ending that compression or an
/// unfinished write adds. The traces of a job's ranks share this pattern.
std::string name_pattern(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  for (const std::string_view ending : {".tmp", ".gz", ".zst"}) {
    if (name.ends_with(ending)) name.remove_suffix(ending.size());
  }
  std::string pattern(name);
  std::erase_if(pattern, is_digit);
  return pattern;
}

/// Returns whether two ranks come from the same recording, as when a trace lies beside its own .gz.
bool is_copy(const RankProfile& a, const RankProfile& b) {
  return a.capture && a.capture == b.capture && a.steps == b.steps && a.ledgers == b.ledgers;
}

bool is_numbered_worker(const ReadFile& file) {
  if (!file.usable()) return false;
  const RankProfile& rank = file.profile.ranks[0];
  return rank.rank != kUnnumbered && !rank.devices.empty();
}

/// A server's front end records a trace beside its workers', with no rank and no device work.
bool is_front_end(const ReadFile& file) {
  if (!file.usable()) return false;
  const RankProfile& rank = file.profile.ranks[0];
  return rank.rank == kUnnumbered && rank.devices.empty();
}

void drop_front_ends(std::span<ReadFile> files) {
  const bool is_server = std::ranges::any_of(files, [](const ReadFile& file) {
    return file.usable() && file.profile.ranks[0].serves && !file.profile.ranks[0].devices.empty();
  });
  if (!is_server && std::ranges::none_of(files, is_numbered_worker)) return;
  for (ReadFile& file : files) {
    if (file.named || !is_front_end(file)) continue;
    file.warnings.clear();
    if (!is_server) {
      file.warnings = {{"rank-left-out", "has no rank and no device work, and was passed over"}};
    }
    file.profile = {};
  }
}

void drop_copies(std::span<ReadFile> files) {
  // The key is the file's place, its rank and the start of its recording.
  std::multimap<std::tuple<std::string, int, Nanos>, const ReadFile*> originals;
  for (ReadFile& file : files) {
    if (!file.usable() || file.named) continue;
    const int rank = file.profile.ranks[0].rank;
    // Traces without a number may be alike and yet be different ranks, so their names must agree
    // too.
    std::string place = folder_of(file.name);
    if (rank == kUnnumbered) place = file.name.substr(0, file.name.rfind(".json"));
    const std::tuple key(place, rank, recording_interval(file).start);
    const auto [first, last] = originals.equal_range(key);
    const auto original = std::find_if(first, last, [&](const auto& entry) {
      return std::ranges::equal(entry.second->profile.ranks, file.profile.ranks, is_copy);
    });
    if (original == last) {
      originals.emplace(key, &file);
    } else {
      file.warnings = {{"duplicate-file", "is a second copy of a trace, and was passed over"}};
      file.profile = {};
    }
  }
}

}  // namespace

void screen_files(std::span<ReadFile> files) {
  drop_front_ends(files);
  // A file that failed is a damaged trace if it is named like one that was read.
  std::set<std::string> patterns;
  for (const ReadFile& file : files) {
    if (file.usable()) patterns.insert(name_pattern(file.name));
  }
  drop_copies(files);
  for (ReadFile& file : files) {
    if (file.failure.empty()) continue;
    if (patterns.contains(name_pattern(file.name))) file.damaged = true;
    if (file.damaged) {
      file.warnings.push_back({"unreadable-file", file.failure + "; it was passed over"});
    } else if (file.named) {
      if (file.unsupported) throw Error(file.name + ": " + file.failure);
      throw NotATrace(file.name + ": " + file.failure);
    }
  }
}

Profile assemble(std::vector<ReadFile> files) {
  number_remaining_ranks(files);
  Profile all;
  bool by_order = false;
  for (ReadFile& file : files) {
    if (!file.usable()) continue;
    all.step_options = file.profile.step_options;
    by_order = by_order || file.profile.ranks[0].rank_source == RankSource::kOrder;
    add_new_warnings(all.warnings, file.profile.warnings);
  }
  std::ranges::move(merge_warnings(files), std::back_inserter(all.warnings));
  if (by_order && std::ranges::count_if(files, &ReadFile::usable) > 1) {
    all.warnings.push_back({"ranks-by-order",
                            "files that name no rank were taken as ranks of one job, in order; "
                            "`laptime diff` compares two runs"});
  }
  for (ReadFile& file : files) std::ranges::move(file.profile.ranks, std::back_inserter(all.ranks));
  std::ranges::sort(all.ranks, {}, &RankProfile::rank);
  return all;
}

}  // namespace laptime
