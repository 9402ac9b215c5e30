#include "laptime/commands/export/export_job.h"

#include <fmt/format.h>

#include <numeric>

#include "laptime/analysis/job/cross_rank.h"
#include "laptime/analysis/job/matched_collectives.h"
#include "laptime/analysis/job/rank_inventory.h"
#include "laptime/analysis/job/split.h"
#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/commands/export/exporters/exporter.h"
#include "laptime/ingest/revisit.h"

namespace laptime {
namespace {

/// Throws unless every range holds one of `present`, which is sorted. So a mistyped one is noticed.
void require_each(const NumberSet& wanted, const std::vector<int>& present, const std::string& name,
                  const char* noun) {
  for (const auto& [first, last] : wanted.ranges) {
    const auto found = std::ranges::lower_bound(present, first);
    if (found != present.end() && *found <= last) continue;
    throw Error(fmt::format("{}: has no {} {}, only {}", name, noun, first, ranges_text(present)));
  }
}

std::vector<const RankProfile*> select_ranks(const Profile& profile, const std::string& name,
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

std::unique_ptr<Exporter> make_exporter(const ExportOptions& options, Nanos zero,
                                        const TraceOptions& reading) {
  if (options.format == ExportFormat::kSqlite) {
    return sqlite_exporter(options.path, zero, reading.steps);
  }
  return chrome_exporter(options.path, zero, options.path.ends_with(".gz"));
}

}  // namespace

Warnings export_job(const std::vector<std::string>& paths, const std::string& name, Profile profile,
                    const TraceOptions& reading, const ExportOptions& options) {
  const std::vector<const RankProfile*> ranks = select_ranks(profile, name, options.ranks);
  if (options.steps) {
    std::vector<int> present(ranks[0]->steps.size());
    std::iota(present.begin(), present.end(), 0);
    require_each(*options.steps, present, name, "step");
  }
  note_missing_ranks(profile, name);
  const MatchedCollectives collectives(profile.ranks);
  split_ledgers(profile.ranks, collectives.outcomes);
  warn_of_matching_problems(collectives, name, profile.warnings);
  const auto position = [&](const RankProfile& rank) {
    return static_cast<std::uint32_t>(&rank - profile.ranks.data());
  };
  // Exported times count from the start of the earliest capture.
  Nanos zero = kLatestTime;
  for (const RankProfile* rank : ranks) {
    if (rank->capture) zero = std::min(zero, collectives.clocks[position(*rank)].start);
  }
  if (zero == kLatestTime) zero = 0ns;

  const std::unique_ptr<Exporter> exporter = make_exporter(options, zero, reading);
  revisit_traces(paths, ranks, reading, [&](const Trace& trace, const RankProfile& rank) {
    std::optional<std::vector<bool>> steps;
    if (options.steps) steps = select_steps(rank, *ranks[0], *options.steps);
    exporter->add({trace, collectives, position(rank), zero, reading.kernels, reading.steps,
                   std::move(steps)},
                  collectives.clocks[position(rank)]);
  });
  exporter->finish();
  return std::move(profile.warnings);
}

}  // namespace laptime
