#include "laptime/ingest/load.h"

#include <fmt/format.h>

#include "laptime/analysis/summarise.h"
#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/io/decompress.h"
#include "laptime/profile/profile_file.h"

namespace laptime {
namespace {

constexpr std::size_t kLargestSavedProfile = std::size_t{1} << 30U;
constexpr std::size_t kLargestTextFile = std::size_t{16} << 20U;
constexpr int kUnnumbered = -1;

/// Names what a file is, where that helps more than saying what it is not.
void refuse_foreign(const PeekedSource& source) {
  const std::string_view head = source.head();
  if (head.empty()) {
    const Warnings damage = source.warnings();
    throw Error(damage.empty() ? "is empty" : "holds no readable data: " + damage[0].message);
  }
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    throw Error("is UTF-16 text; convert it with `iconv -f utf-16 -t utf-8`");
  }
  if (head.starts_with("SQLite format 3")) {
    throw Error("is an SQLite database, not a PyTorch trace");
  }
  if (head.starts_with("PK\3\4") || (head.size() > 262 && head.substr(257, 5) == "ustar")) {
    throw Error("is an archive; unpack it and name a trace in it");
  }
  if (head.starts_with("version https://git-lfs")) {
    throw Error("is a Git LFS pointer; `git lfs pull` fetches the trace");
  }
}

Profile read_saved(Source& source, const std::string& name, const StepOptions& wanted) {
  Profile profile = deserialise(read_all(source, kLargestSavedProfile));
  const StepOptions& saved = profile.step_options;
  if ((wanted.marker && wanted.marker != saved.marker) ||
      (wanted.skip && wanted.skip != saved.skip)) {
    profile.warnings.push_back(
        {"saved-options", name +
                              ": a saved profile keeps the steps that it was saved with, so --step "
                              "and --skip did not apply to it"});
  }
  return profile;
}

Profile read_traces(Source& source, const std::string& name, const LoadOptions& options) {
  Profile profile{.step_options = options.steps};
  for (Trace& held : read_kineto(source, options.read)) {
    const Trace trace = std::move(held);
    Warnings warnings = trace.warnings;
    RankProfile rank = summarise(trace, options.kernels, options.steps, warnings);
    rank.rank = trace.rank.value_or(kUnnumbered);
    rank.source = name;
    profile.ranks.push_back(std::move(rank));
    for (Warning& warning : warnings) warning.message = name + ": " + warning.message;
    add_new(profile.warnings, warnings);
  }
  return profile;
}

auto naming_errors(const std::string& name, auto&& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(name + ": " + error.what());
  }
}

Profile load_one(std::unique_ptr<Source> raw, const std::string& name, const LoadOptions& options) {
  const std::unique_ptr<PeekedSource> source = decompressed(std::move(raw));
  refuse_foreign(*source);
  return is_stored_profile(source->head()) ? read_saved(*source, name, options.steps)
                                           : read_traces(*source, name, options);
}

/// Gives ranks that have no number the lowest free ones, and refuses two of one number.
void number_ranks(std::vector<RankProfile>& ranks) {
  std::map<int, const RankProfile*> taken;
  for (const RankProfile& rank : ranks) {
    if (rank.rank == kUnnumbered) continue;
    if (const auto [other, is_new] = taken.emplace(rank.rank, &rank); !is_new) {
      throw Error(fmt::format("{} and {} are both rank {}; `laptime diff` compares two runs",
                              other->second->source, rank.source, rank.rank));
    }
  }
  int next = 0;
  for (RankProfile& rank : ranks) {
    while (taken.contains(next)) ++next;
    if (rank.rank == kUnnumbered) rank.rank = next++;
  }
  std::ranges::sort(ranks, {}, &RankProfile::rank);
}

}  // namespace

std::string display_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

std::string read_text_file(const std::string& path) {
  const std::unique_ptr<PeekedSource> source = decompressed(open_file(path));
  if (!source->head().empty()) refuse_foreign(*source);
  std::string text = read_all(*source, kLargestTextFile);
  if (!contains(text, "\n")) std::ranges::replace(text, '\r', '\n');
  return text;
}

Profile load_profile(std::unique_ptr<Source> source, const std::string& name,
                     const LoadOptions& options) {
  Profile profile = naming_errors(name, [&] { return load_one(std::move(source), name, options); });
  number_ranks(profile.ranks);
  return profile;
}

Profile load_profile(const std::vector<std::string>& paths, const LoadOptions& options) {
  Profile all;
  std::size_t unnumbered = 0;
  for (const std::string& path : paths) {
    const std::string name = display_name(path);
    Profile profile = naming_errors(name, [&] {
      return load_one(open_file(path, options.progress ? options.progress(name) : Progress{}), name,
                      options);
    });
    all.step_options = profile.step_options;
    if (profile.ranks[0].rank == kUnnumbered) ++unnumbered;
    std::ranges::move(profile.ranks, std::back_inserter(all.ranks));
    std::ranges::move(profile.warnings, std::back_inserter(all.warnings));
  }
  if (paths.size() > 1 && unnumbered > 0) {
    all.warnings.push_back({"ranks-by-order",
                            "files that name no rank were taken as ranks of one job, in the order "
                            "given; `laptime diff` compares two runs"});
  }
  number_ranks(all.ranks);
  return all;
}

}  // namespace laptime
