#include "laptime/ingest/revisit.h"

#include <map>

#include "laptime/base/error.h"
#include "laptime/ingest/csv_sets.h"
#include "laptime/ingest/streams.h"
#include "laptime/model/trace/normalise.h"
#include "laptime/readers/formats.h"

namespace laptime {
namespace {

using BySource = std::multimap<std::string, const RankProfile*>;

/// An archive can hold two captures under one name.
BySource::iterator find_rank(BySource& ranks, const std::string& source, const Trace& trace) {
  const auto [first, last] = ranks.equal_range(source);
  const auto found = std::find_if(first, last, [&](const auto& entry) {
    const RankProfile& rank = *entry.second;
    return trace.rank.value_or(rank.rank) == rank.rank &&
           (!rank.capture || rank.capture->times().start == extent(trace).start + trace.clock_base);
  });
  return found == last ? ranks.end() : found;
}

}  // namespace

void revisit_traces(const std::vector<std::string>& paths,
                    std::span<const RankProfile* const> ranks, const TraceOptions& options,
                    const std::function<void(const Trace&, const RankProfile&)>& visit) {
  BySource open;
  for (const RankProfile* rank : ranks) open.emplace(rank->source, rank);
  const auto match = [&](const std::string& name, const auto& read) {
    if (!open.contains(name)) return;
    for (const Trace& trace : read()) {
      const auto found = find_rank(open, name, trace);
      if (found == open.end()) continue;
      visit(trace, *found->second);
      open.erase(found);
    }
  };
  for (const std::string& path : paths) {
    for (const Input& input : list_inputs(path).files) {
      const auto member = open.lower_bound(input.path + "/");
      if (!open.contains(input.path) &&
          (member == open.end() || !is_within(member->first, input.path))) {
        continue;
      }
      CsvSets sets;
      for_each_stream(input, true, options.progress ? options.progress(input.path) : Progress{},
                      [&](const std::string& name, const auto& stream) {
                        if (sets.take(name, stream)) return;
                        match(name, [&] { return read_traces(stream(), name, options.read); });
                      });
      std::move(sets).finish(match);
    }
  }
  if (open.empty()) return;
  throw Error("export needs traces, but rank " + std::to_string(open.begin()->second->rank) +
              " comes from a saved profile, which keeps no events; its trace was " +
              open.begin()->first);
}

}  // namespace laptime
