#include "laptime/ingest/revisit.h"

#include <map>

#include "laptime/base/error.h"
#include "laptime/ingest/csv_sets.h"
#include "laptime/ingest/streams.h"
#include "laptime/model/trace/extent.h"
#include "laptime/readers/formats.h"

namespace laptime {
namespace {

using RanksBySource = std::multimap<std::string, const RankProfile*>;

/// Returns the rank that `trace` was summarised into, or `ranks.end()`. An archive can hold two
/// captures under one name, so the start times must agree too.
RanksBySource::iterator find_rank(RanksBySource& ranks, const std::string& source,
                                  const Trace& trace) {
  const auto [first, last] = ranks.equal_range(source);
  const auto found = std::find_if(first, last, [&](const auto& entry) {
    const RankProfile& rank = *entry.second;
    return trace.rank.value_or(rank.rank) == rank.rank &&
           (!rank.capture || rank.capture->times().start == extent(trace).start + trace.clock_base);
  });
  return found == last ? ranks.end() : found;
}

/// Returns whether `input`, or a member of it, is the source of one of `ranks`.
bool holds_any_rank(const Input& input, const RanksBySource& ranks) {
  if (ranks.contains(input.path)) return true;
  const auto member = ranks.lower_bound(input.path + "/");
  return member != ranks.end() && is_within(member->first, input.path);
}

}  // namespace

void revisit_traces(const std::vector<std::string>& paths,
                    std::span<const RankProfile* const> ranks, const TraceOptions& options,
                    const std::function<void(const Trace&, const RankProfile&)>& visit) {
  RanksBySource pending;
  for (const RankProfile* rank : ranks) pending.emplace(rank->source, rank);
  const auto match = [&](const std::string& name, const auto& read) {
    if (!pending.contains(name)) return;
    for (const Trace& trace : read()) {
      const auto found = find_rank(pending, name, trace);
      if (found == pending.end()) continue;
      visit(trace, *found->second);
      pending.erase(found);
    }
  };
  for (const std::string& path : paths) {
    for (const Input& input : list_inputs(path).files) {
      if (!holds_any_rank(input, pending)) continue;
      CsvSets sets;
      const auto visit_stream = [&](const std::string& name, const StreamOpener& stream) {
        if (sets.take(name, stream)) return;
        match(name, [&] { return read_traces(stream(), name, options.read); });
      };
      for_each_stream(input, true, options.progress_for(input.path), visit_stream);
      std::move(sets).finish(match);
    }
  }
  if (pending.empty()) return;
  throw Error("export needs traces, but rank " + std::to_string(pending.begin()->second->rank) +
              " comes from a saved profile, which keeps no events; its trace was " +
              pending.begin()->first);
}

}  // namespace laptime
