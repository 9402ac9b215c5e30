// A program's own stalls come at the same point of every step, or in the same operator. Stalls that
// fall anywhere are interruptions: the thread was ready, and could not run. Python takes its lock
// from a busy thread after 5 ms, so where many have that length, they are waits for the
// interpreter. Others are the time slices of other processes.
#include "laptime/analysis/rank/stall_signs.h"

#include <re2/re2.h>

#include <utility>

#include "laptime/base/table_sort.h"
#include "laptime/base/tasks.h"

namespace laptime {
namespace {

// A few stray stalls are the collector's, or any machine's noise.
constexpr std::size_t kMinInterruptions = 6;
constexpr std::size_t kMinInterruptionsPerStep = 2;
// Python's default sys.getswitchinterval(), and what the host's own work adds to such a stall.
constexpr Nanos kSwitchInterval = 5ms;
constexpr Nanos kMaxWorkAroundSwitch = 750us;
// Several waits may run together, but this share are single. Chance puts under a tenth there.
constexpr double kMinShareOfSwitches = 0.2;

/// Takes the name of a Python function, with its file, or of an annotation. A library's folder
/// counts only where the path begins, or after that of the packages, since a user's may have any
/// name.
std::optional<Sign> sign_in_name(std::string_view name) {
  const auto in_library = [](const char* folders) {
    return std::string(R"((^|-packages/|/python[\d.]+/)()") + folders + ")";
  };
  static const std::array<std::pair<Sign, RE2>, 4> patterns{{
      {Sign::kCollector,
       R"((?i)function collect>|\bgc[._ ]collect|python gc|garbage.?collect|^gc$)"},
      {Sign::kCheckpoint,
       "(?i)" +
           in_library(
               R"(torch/serialization\.py|safetensors/|torch/distributed/checkpoint/|orbax/)") +
           R"(.*: \w*save\w*$|save_?(checkpoint|ckpt|model|pretrained|state)[^/]*$|^(checkpoint|ckpt|save)$)"},
      {Sign::kLogging,
       "(?i)" +
           in_library(R"((logging|wandb|tensorboardx?|mlflow|loguru|torch/utils/tensorboard)/)") +
           "|" + in_library("tqdm/") +
           R"(.*: (update|refresh|display|write|set_\w+)$|function print>|)"
           R"((^|: )log(ging|_metrics?|_dict|_step)$|^log$)"},
      {Sign::kLoader,
       "(?i)" + in_library("(torch/utils/data|datasets|grain|webdataset)/") +
           R"(|(^|: |[(.])_?(\w*data_?load\w*|(load|next|get|fetch|make)_?(batch|data)|collate\w*|)"
           R"(preprocess\w*|loader)\b[^/:]*$|^data$)"},
  }};
  for (const auto& [sign, pattern] : patterns) {
    if (RE2::PartialMatch(name, pattern)) return sign;
  }
  return std::nullopt;
}

struct PlacedStall : Interval {
  StringId next_operator;
  std::size_t position;  ///< The launches of that operator before it in its step.
};

std::vector<PlacedStall> place_stalls(const TracedRank& rank, const std::vector<Interval>& stalls) {
  PagedTable<Span> launches(rank.trace.pager());
  for (Row row = 0; row < rank.trace.calls.size(); ++row) {
    if (rank.links.has_work[row]) launches.push_back(rank.trace.calls[row]);
  }
  stable_sort_by(launches, &Span::start);
  std::vector<PlacedStall> placed;
  std::map<StringId, std::size_t> counts;  // in the step
  std::optional<std::size_t> last_step;
  auto stall = stalls.begin();
  for (const Span& launch : launches) {
    const std::optional<std::size_t> step = rank.steps.steady_at(launch.start);
    if (std::exchange(last_step, step) != step) counts.clear();
    const Row inner = rank.host.of_call(launch).inner;
    const StringId name = inner == kNoRow ? StringId{} : rank.trace.operators[inner].name;
    const std::size_t position = counts[name]++;
    for (; stall != stalls.end() && stall->end <= launch.start; ++stall) {
      if (step) placed.push_back({*stall, name, position});
    }
  }
  return placed;
}

/// Drops the stalls at a position, or before an operator, that has too many for chance.
void drop_habits(std::vector<PlacedStall>& stalls, std::size_t steps) {
  std::map<std::pair<StringId, std::size_t>, std::size_t> at_position;
  std::map<StringId, std::size_t> before_operator;
  for (const PlacedStall& stall : stalls) {
    ++at_position[{stall.next_operator, stall.position}];
    if (stall.next_operator != StringId{}) ++before_operator[stall.next_operator];
  }
  const std::size_t all = stalls.size();
  std::erase_if(stalls, [&](const PlacedStall& stall) {
    // With one step, nothing shows that a stall moves.
    return 2 * at_position[{stall.next_operator, stall.position}] > steps ||
           2 * before_operator[stall.next_operator] > all;
  });
  // Chance makes few habits, so with many, the rest are likely the program's too.
  if (2 * stalls.size() < all) stalls.clear();
}

}  // namespace

StallSigns::StallSigns(const TracedRank& rank) : rank_(rank) {
  auto frames = start_task(*rank.trace.pager(), [this] { find_signed_frames(); });
  find_interruptions();
  frames.get();
}

void StallSigns::find_interruptions() {
  const std::size_t steps = rank_.steps.steady_count();
  const std::size_t enough = std::max(kMinInterruptions, kMinInterruptionsPerStep * steps);
  std::vector<Interval> long_stalls;
  for (const Interval& stall : rank_.activity.layers()[index_of(IdleReason::kHostStall)]) {
    if (stall.length() >= kMinLongStall) long_stalls.push_back(stall);
  }
  if (long_stalls.size() < enough) return;
  std::vector<PlacedStall> stalls = place_stalls(rank_, long_stalls);
  drop_habits(stalls, steps);
  if (stalls.size() < enough) return;
  interruptions_.assign(stalls.begin(), stalls.end());
  const auto switches = std::ranges::count_if(stalls, [](const Interval& stall) {
    return stall.length() >= kSwitchInterval &&
           stall.length() <= kSwitchInterval + kMaxWorkAroundSwitch;
  });
  if (static_cast<double>(switches) >= kMinShareOfSwitches * static_cast<double>(stalls.size())) {
    interrupter_ = Sign::kInterpreter;
  }
}

void StallSigns::find_signed_frames() {
  std::map<StringId, std::optional<Sign>> by_name;
  for (const Span& frame : rank_.trace.frames) {
    if (frame.length() < HostActivity::kMinStall) continue;
    const auto [known, is_new] = by_name.try_emplace(frame.name);
    if (is_new) known->second = sign_in_name(rank_.trace.text(frame.name));
    const std::optional<Sign> sign = known->second;
    const std::optional<std::size_t> step = rank_.steps.at(frame.start + frame.length() / 2);
    // A function around a whole step is the loop, whatever it is called.
    if (!sign || (step && frame.length() >= rank_.steps.window(*step).length())) continue;
    std::vector<SignedSpan>& found = frames_[frame.lane];
    if (found.empty() || found.back().end <= frame.start) found.push_back({frame, *sign});
  }
}

/// Returns the lane's frames that end after `time`.
std::span<const StallSigns::SignedSpan> StallSigns::frames_from(LaneId lane, Nanos time) const {
  const auto found = frames_.find(lane);
  if (found == frames_.end()) return {};
  return {std::ranges::upper_bound(found->second, time, {}, &Interval::end), found->second.end()};
}

std::vector<Interval> StallSigns::split(LaneId lane, Interval stall) const {
  // A shorter piece is the edge of its neighbour.
  constexpr Nanos kMinPiece = HostActivity::kMinStall / 2;
  std::vector<Interval> pieces{stall};
  for (const SignedSpan& frame : frames_from(lane, stall.start)) {
    if (frame.start >= stall.end) break;
    for (const Nanos cut : {frame.start, frame.end}) {
      if (cut - pieces.back().start < kMinPiece || stall.end - cut < kMinPiece) continue;
      pieces.back().end = cut;
      pieces.push_back({cut, stall.end});
    }
  }
  return pieces;
}

std::optional<Sign> StallSigns::of_scope(ScopeId scope) {
  const auto [known, is_new] = by_scope_.try_emplace(scope);
  if (!is_new) return known->second;
  for (const std::string& name : rank_.host.scopes().path(scope)) {
    if (const std::optional<Sign> sign = sign_in_name(name)) known->second = sign;
  }
  return known->second;
}

std::optional<Sign> StallSigns::of(LaneId lane, Interval stall, ScopeId scope) {
  // A loader reads files and logs too, and that is still loading.
  const std::optional<Sign> annotated = of_scope(scope);
  if (annotated == Sign::kLoader) return annotated;
  const Nanos middle = stall.start + stall.length() / 2;
  const std::span<const SignedSpan> frames = frames_from(lane, middle);
  if (!frames.empty() && frames.front().start <= middle) return frames.front().sign;
  if (annotated) return annotated;
  const auto found = std::ranges::upper_bound(interruptions_, stall.start, {}, &Interval::end);
  if (found != interruptions_.end() && found->start < stall.end) return interrupter_;
  return std::nullopt;
}

}  // namespace laptime
