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

constexpr std::size_t kMostOfOneCode = 4;

Warnings folded_warnings(const std::vector<ReadFile>& files) {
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
  std::map<std::string, std::size_t> unshown;
  for (const auto& [warning, first, others] : all) {
    if (files.size() > 1 && ++shown[warning->code] > kMostOfOneCode) {
      unshown[warning->code] += others + 1;
      continue;
    }
    const std::string more = others > 0 ? " and " + count_of(others, "more file") : "";
    warnings.push_back({warning->code, first->name + more + ": " + warning->message});
  }
  for (const auto& [code, count] : unshown) {
    warnings.push_back({code, "the like holds for " + count_of(count, "more file")});
  }
  return warnings;
}

/// A file's name without its folder, its digits, or what compression and unfinished writes add.
std::string name_pattern(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  for (const std::string_view ending : {".tmp", ".gz", ".zst"}) {
    if (name.ends_with(ending)) name.remove_suffix(ending.size());
  }
  std::string pattern(name);
  std::erase_if(pattern, is_digit);
  return pattern;
}

/// As when a trace lies beside its own .gz.
bool is_copy(const RankProfile& a, const RankProfile& b) {
  return a.capture && a.capture == b.capture && a.steps == b.steps && a.ledgers == b.ledgers;
}

/// A server's front end records a trace beside its workers', with no rank and no device work.
void set_helpers_aside(std::span<ReadFile> files) {
  const auto is = [](const ReadFile& file, bool worker) {
    return file.usable() && (file.profile.ranks[0].rank != kUnnumbered) == worker &&
           file.profile.ranks[0].devices.empty() != worker;
  };
  if (std::ranges::none_of(files, [&](const ReadFile& file) { return is(file, true); })) return;
  for (ReadFile& file : files) {
    if (file.named || !is(file, false)) continue;
    file.warnings = {{"rank-left-out", "has no rank and no device work, and was passed over"}};
    file.profile = {};
  }
}

}  // namespace

void review(std::span<ReadFile> files) {
  set_helpers_aside(files);
  std::set<std::string> patterns;
  std::multimap<std::tuple<std::string, int, Nanos>, const ReadFile*> originals;
  for (ReadFile& file : files) {
    if (file.usable()) patterns.insert(name_pattern(file.name));
    if (!file.usable() || file.named) continue;
    const RankProfile& rank = file.profile.ranks[0];
    // Traces that have no number may be alike and yet be different ranks.
    const bool numbered = rank.rank != kUnnumbered;
    const std::tuple key(
        file.name.substr(0, numbered ? file.name.rfind('/') + 1 : file.name.rfind(".json")),
        rank.rank, recorded_during(file).start);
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
  for (ReadFile& file : files) {
    if (file.failure.empty()) continue;
    file.damaged = file.damaged || patterns.contains(name_pattern(file.name));
    if (file.named && !file.damaged) {
      if (file.unread) throw Error(file.name + ": " + file.failure);
      throw NotATrace(file.name + ": " + file.failure);
    }
    if (file.damaged) {
      file.warnings.push_back({"unreadable-file", file.failure + "; it was passed over"});
    }
  }
}

Profile assemble(std::vector<ReadFile> files) {
  number_the_rest(files);
  Profile all;
  bool by_order = false;
  for (ReadFile& file : files) {
    if (!file.usable()) continue;
    all.step_options = file.profile.step_options;
    by_order = by_order || file.profile.ranks[0].rank_source == RankSource::kOrder;
    add_new_warnings(all.warnings, file.profile.warnings);
  }
  std::ranges::move(folded_warnings(files), std::back_inserter(all.warnings));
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
