#include "laptime/readers/kineto/assembler.h"

#include "laptime/base/check.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/common/finish.h"
#include "laptime/readers/kineto/lanes.h"
#include "laptime/readers/unsupported.h"

namespace laptime::kineto {
namespace {

/// Extends `ids`, which is indexed by the ids of `pool`, with what `convert` gives for new entries.
template <typename Id, typename Element, typename View>
void translate(const Pool<Id, Element, View>& pool, std::vector<Id>& ids, auto&& convert) {
  if (ids.empty()) ids.emplace_back();
  while (ids.size() < pool.size()) ids.push_back(convert(pool[static_cast<Id>(ids.size())]));
}

std::size_t unknown_count(const SkippedEvents& skipped) {
  std::size_t total = 0;
  for (const auto& [category, count] : skipped.unknown) total += count;
  return total;
}

std::string describe_unknown(const SkippedEvents& skipped) {
  constexpr std::size_t kMaxNamesShown = 3;
  std::vector<std::string> names;
  for (const auto& [category, count] : skipped.unknown) {
    if (category.empty()) {
      names.emplace_back("no category");
    } else {
      names.push_back("'" + category + "'");
    }
  }
  return count_of(unknown_count(skipped), "event") + " of an unknown kind (" +
         list_in_words(names, kMaxNamesShown) + ")";
}

}  // namespace

void Assembler::add_header(std::string_view key, std::string_view value) {
  details_.read_header(key, value, header_);
}

void Assembler::add(Batch& batch) {
  if (batch.skipped.from_ascend) throw UnsupportedFormat(Unsupported::kAscend);
  const Symbols& from = *batch.rows.symbols;
  Symbols& to = *all_.symbols;
  auto& strings = batch.translation.strings;
  auto& lanes = batch.translation.lanes;
  auto& inputs = batch.translation.arguments;
  auto& collectives = batch.translation.collectives;
  translate(from.strings, strings, [&](auto text) { return to.strings.intern(text); });
  translate(batch.lane_keys, lanes, [&](auto key) { return lane_keys_.intern(key); });
  const auto parse_inputs = [&](std::string_view text) { return details_.read_arguments(text); };
  translate(batch.argument_texts, inputs,
            [&](auto text) { return arguments_.intern(text, parse_inputs, to.arguments); });
  translate(from.collectives, collectives, [&](auto entry) {
    CHECK(entry.size() == 1);
    Collective collective = entry[0];
    collective.name = strings[index_of(collective.name)];
    collective.dtype = strings[index_of(collective.dtype)];
    collective.group = strings[index_of(collective.group)];
    collective.group_description = strings[index_of(collective.group_description)];
    collective.group_ranks = to.ranks.intern(from.ranks[collective.group_ranks]);
    return to.collectives.intern({&collective, 1});
  });
  if (!batch.edges.empty()) {
    const std::vector<std::size_t> earlier = table_sizes(all_);
    for (SpanEdge edge : batch.edges) {
      if (edge.location) edge.location->row += earlier[edge.location->table];
      edges_.add(edge);
    }
  }
  for_each_table([&](auto table) {
    for (auto row : batch.rows.*table) {
      row.name = strings[index_of(row.name)];
      row.lane = lanes[index_of(row.lane)];
      if constexpr (requires { row.arguments; }) row.arguments = inputs[index_of(row.arguments)];
      if constexpr (requires { row.kernel; }) row.kernel = strings[index_of(row.kernel)];
      if constexpr (requires { row.collective; }) {
        row.collective = collectives[index_of(row.collective)];
      }
      (all_.*table).push_back(row);
    }
  });
  skipped_.without_times += batch.skipped.without_times;
  for (const auto& [category, count] : batch.skipped.unknown) skipped_.add_unknown(category, count);
  for (const std::string& pid : batch.skipped.unknown_processes) skipped_.add_unknown_process(pid);
}

/// Returns whether the file has a device whose events are all of an unknown category. If they were
/// skipped, the rest would look like a run that never used a device. In the file, a device is a
/// process of its own, so the sign of one is a process that has no known events.
bool Assembler::has_only_unknown_work() const {
  if (!all_.work.empty() || skipped_.unknown.empty()) return false;
  if (all_.operators.empty()) return true;
  // A device has work for a good share of the operators, whereas a few spans are the user's own.
  constexpr std::size_t kMinSpans = 4;
  constexpr std::size_t kMaxOperatorsPerSpan = 50;
  if (unknown_count(skipped_) < std::max(kMinSpans, all_.operators.size() / kMaxOperatorsPerSpan)) {
    return false;
  }
  std::set<std::string> only_unknown = skipped_.unknown_processes;
  for (std::size_t i = 1; i < lane_keys_.size(); ++i) {
    only_unknown.erase(std::string(split(lane_keys_[static_cast<LaneId>(i)], '\0')[kPid]));
  }
  return !only_unknown.empty();
}

std::vector<Trace> Assembler::finish(Warnings warnings, bool cut_short) && {
  if (has_only_unknown_work()) throw UnsupportedFormat(describe_unknown(skipped_));
  warn_of_missing_times(skipped_.without_times + std::move(edges_).join(all_), warnings);
  if (!skipped_.unknown.empty()) {
    warnings.push_back({"unknown-events", "passed over " + describe_unknown(skipped_)});
  }
  all_.cut_short = cut_short;
  all_.properties = header_.properties;
  all_.clock_base = header_.clock_base;
  return finish_traces(split_by_rank(std::move(all_), lane_keys_, header_), std::move(warnings),
                       "PyTorch profiler");
}

}  // namespace laptime::kineto
