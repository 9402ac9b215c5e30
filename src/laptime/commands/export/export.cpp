#include "laptime/commands/export/export.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "laptime/analysis/job/cross_rank.h"
#include "laptime/analysis/job/matched_collectives.h"
#include "laptime/analysis/job/roster.h"
#include "laptime/analysis/job/split.h"
#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/commands/export/formats.h"
#include "laptime/ingest/revisit.h"

namespace laptime {
namespace {

/// Every range must hold something, so that a slip in one is not passed over.
void require_each(const NumberSet& wanted, const std::vector<int>& present, const std::string& name,
                  const char* noun) {
  for (const auto& [first, last] : wanted.ranges) {
    const auto found = std::ranges::lower_bound(present, first);
    if (found != present.end() && *found <= last) continue;
    throw Error(fmt::format("{}: has no {} {}, only {}", name, noun, first, ranges_text(present)));
  }
}

std::vector<const RankProfile*> chosen_ranks(const Profile& profile, const std::string& name,
                                             const std::optional<NumberSet>& wanted) {
  std::vector<const RankProfile*> ranks = pointers(profile.ranks);
  if (!wanted) return ranks;
  std::vector<int> present;
  present.reserve(ranks.size());
  for (const RankProfile* rank : ranks) present.push_back(rank->rank);
  require_each(*wanted, present, name, "rank");
  std::erase_if(ranks, [&](const RankProfile* rank) { return !wanted->has(rank->rank); });
  return ranks;
}

/// Steps are counted on `first`. Another rank's capture may have begun at a different one.
std::vector<bool> chosen_steps(const RankProfile& rank, const RankProfile& first,
                               const NumberSet& wanted) {
  std::set<std::uint32_t> numbers;
  for (std::size_t i = 0; i < first.steps.size(); ++i) {
    if (first.steps[i].number && wanted.has(static_cast<std::int64_t>(i))) {
      numbers.insert(*first.steps[i].number);
    }
  }
  std::vector<bool> chosen;
  for (const Step& step : rank.steps) {
    chosen.push_back(step.number && !numbers.empty() ? numbers.contains(*step.number)
                                                     : wanted.has(std::ssize(chosen)));
  }
  return chosen;
}

}  // namespace

Warnings export_job(const std::vector<std::string>& paths, const std::string& name, Profile profile,
                    const LoadOptions& reading, const ExportOptions& options) {
  const std::vector<const RankProfile*> ranks = chosen_ranks(profile, name, options.ranks);
  if (options.steps) {
    std::vector<int> present(ranks[0]->steps.size());
    std::iota(present.begin(), present.end(), 0);
    require_each(*options.steps, present, name, "step");
  }
  note_missing_ranks(profile, name);
  const MatchedCollectives collectives(profile.ranks);
  split_ledgers(profile.ranks, collectives.outcomes);
  add_doubts(collectives, name, profile.warnings);
  const auto position = [&](const RankProfile& rank) {
    return static_cast<std::uint32_t>(&rank - profile.ranks.data());
  };
  Nanos zero = kLatestTime;
  for (const RankProfile* rank : ranks) {
    if (rank->capture) zero = std::min(zero, collectives.clocks[position(*rank)].start);
  }
  if (zero == kLatestTime) zero = 0ns;

  const std::unique_ptr<Exporter> exporter =
      options.format == ExportFormat::kSqlite
          ? sqlite_exporter(options.path, zero, reading.kernels, reading.steps)
          : chrome_exporter(options.path, zero, options.path.ends_with(".gz"));
  revisit_traces(paths, ranks, reading, [&](const Trace& trace, const RankProfile& rank) {
    std::optional<std::vector<bool>> steps;
    if (options.steps) steps = chosen_steps(rank, *ranks[0], *options.steps);
    exporter->add({trace, collectives, position(rank), zero, reading.steps, std::move(steps)},
                  collectives.clocks[position(rank)]);
  });
  exporter->finish();
  return std::move(profile.warnings);
}

}  // namespace laptime
