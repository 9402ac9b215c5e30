#include "laptime/analysis/links.h"

#include <tuple>

namespace laptime {
namespace {

using Index = std::vector<std::pair<Correlation, Row>>;

/// Calls can share an id: a wrapper and its callee, or two processes in one file. The best is one
/// that launches, and of those the last to begin before the work.
Row find_launch(const Trace& trace, const Index& index, const Work& work) {
  constexpr std::ptrdiff_t kMostCandidates = 64;
  const auto first = std::lower_bound(index.begin(), index.end(), std::pair(work.correlation, 0U));
  const auto merit = [&](Row row) {
    const Call& call = trace.calls[row];
    const bool before = call.start <= work.start;
    return std::tuple(call.kind != CallKind::kOther, before, before ? call.start : -call.start);
  };
  Row best = kNoRow;
  for (auto it = first;
       it != index.end() && it->first == work.correlation && it - first < kMostCandidates; ++it) {
    if (best == kNoRow || merit(it->second) > merit(best)) best = it->second;
  }
  return best;
}

std::vector<Nanos> find_lost(const Trace& trace, const std::vector<bool>& has_work) {
  // A launch is still answered if the runtime or driver call around or inside it has the kernel.
  const Nesting<Call> nesting(trace.calls);
  std::vector<bool> answered = has_work;
  std::vector<std::pair<Nanos, CallKind>> events;
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Row parent = nesting.parent(row);
    if (parent == kNoRow || trace.calls[parent].end < trace.calls[row].end) continue;
    if (has_work[parent]) answered[row] = true;
    if (has_work[row]) answered[parent] = true;
  }
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Call& call = trace.calls[row];
    const bool launches = call.correlation != Correlation::kNone &&
                          (call.kind == CallKind::kLaunch || call.kind == CallKind::kGraphLaunch);
    if ((launches && !answered[row]) || call.kind == CallKind::kBeginCapture ||
        call.kind == CallKind::kEndCapture) {
      events.emplace_back(call.start, call.kind);
    }
  }
  std::sort(events.begin(), events.end());
  std::vector<Nanos> lost;
  bool capturing = false;  // launches that are recorded into a graph run nothing
  for (const auto& [time, kind] : events) {
    if (kind == CallKind::kBeginCapture || kind == CallKind::kEndCapture) {
      capturing = kind == CallKind::kBeginCapture;
    } else if (!capturing) {
      lost.push_back(time);
    }
  }
  return lost;
}

}  // namespace

Links link(const Trace& trace) {
  Index index;
  for (Row row = 0; row < trace.calls.size(); ++row) {
    const Correlation correlation = trace.calls[row].correlation;
    if (correlation != Correlation::kNone) index.emplace_back(correlation, row);
  }
  std::sort(index.begin(), index.end());

  Links links;
  links.has_work.resize(trace.calls.size());
  std::optional<Nanos> first_linked;
  for (const Work& work : trace.work) {
    const Row launch = find_launch(trace, index, work);
    links.launch.push_back(launch);
    links.launched.push_back(launch == kNoRow ? work.start : trace.calls[launch].start);
    if (launch == kNoRow) continue;
    links.has_work[launch] = true;
    if (!first_linked) first_linked = work.start;
  }
  for (std::size_t i = 0; first_linked && trace.work[i].start < *first_linked; ++i) {
    links.launched[i] = kBeforeCapture;
  }
  links.lost = find_lost(trace, links.has_work);
  return links;
}

}  // namespace laptime
