#include "laptime/analysis/steps/order.h"

#include <set>
#include <span>

#include "laptime/base/check.h"
#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

/// Line numbers, as `grep -n` writes them, look like a launcher's ranks. So if every rank has one
/// step, and no two have the same step, they are all one rank.
void join_false_ranks(StepLog& log) {
  std::set<std::int64_t> numbers;
  for (const auto& rank : log.ranks) {
    if (rank.second.size() > 1 || !numbers.insert(rank.second[0].number).second) return;
  }
  if (log.ranks.size() < 2) return;
  std::vector<LoggedStep> steps;
  for (auto& rank : log.ranks) steps.push_back(std::move(rank.second[0]));
  log.ranks = {{0, std::move(steps)}};
}

/// Cloud consoles put the newest line first.
void put_oldest_first(std::vector<LoggedStep>& steps) {
  if (steps.size() > 2 && steps.front().number > steps.back().number &&
      std::ranges::is_sorted(steps, std::greater(), &LoggedStep::number)) {
    std::ranges::reverse(steps);
  }
}

/// When the step numbers go back, tells whether another process is printing the same steps, as
/// opposed to a restart. Processes that work together log nearly the same times, however far the
/// lines of one lag. `next` are the lines from there on, and `earlier` the durations so far, by
/// step.
bool is_duplicate_output(std::span<const LoggedStep> next,
                         const std::map<std::int64_t, Nanos>& earlier) {
  constexpr std::size_t kLinesCompared = 8;  // enough that no single line decides
  constexpr double kTolerance = 0.05;        // the processes of one job differ by less
  constexpr int kCompileFactor = 2;          // a first step that is this much slower compiled again
  CHECK(!earlier.empty());
  next = next.first(std::min(next.size(), kLinesCompared));
  // A process that has restarted cannot go on from the highest step without running that again.
  const std::int64_t highest = earlier.rbegin()->first;
  const auto beyond =
      std::ranges::find_if(next, [&](auto& step) { return step.number >= highest; });
  if (beyond != next.end() && beyond->number == highest + 1) return true;
  std::size_t compared = 0;
  std::size_t alike = 0;
  for (const LoggedStep& step : next) {
    const auto found = earlier.find(step.number);
    if (found == earlier.end()) break;
    const Nanos duration = step.duration.value_or(0ns);
    if (compared == 0 && duration > kCompileFactor * found->second) return false;
    ++compared;
    if (to_double(abs(duration - found->second)) <= kTolerance * to_double(duration)) ++alike;
  }
  return compared > 0 && 2 * alike >= compared;
}

/// Drops the lines that another process had printed, marks restarts, and returns the number
/// dropped. Without `shared` the log is one process's, so a step that comes again is a restart.
std::size_t drop_duplicates(std::vector<LoggedStep>& steps, bool shared) {
  std::vector<LoggedStep> kept;
  std::map<std::int64_t, Nanos> durations_since_restart;
  std::optional<std::int64_t> last_duplicate;  // the line before, if it was a duplicate
  for (std::size_t i = 0; i < steps.size(); ++i) {
    LoggedStep& step = steps[i];
    if (!kept.empty() && step.number <= kept.back().number && !step.restarts) {
      const bool continues =
          step.number == kept.back().number || (last_duplicate && step.number >= *last_duplicate);
      if (shared && (continues ||
                     is_duplicate_output(std::span(steps).subspan(i), durations_since_restart))) {
        last_duplicate = step.number;
        continue;
      }
      step.restarts = true;
    }
    last_duplicate.reset();
    if (step.restarts) durations_since_restart.clear();
    durations_since_restart[step.number] = step.duration.value_or(0ns);
    kept.push_back(std::move(step));
  }
  const std::size_t dropped = steps.size() - kept.size();
  steps = std::move(kept);
  return dropped;
}

/// Sets how many steps each mean covers, from the gaps between step numbers. A gap that is longer
/// than the usual one means that lines are missing, and not that the mean is over more steps.
void count_covered(std::vector<LoggedStep>& steps) {
  std::vector<double> gaps;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    LoggedStep& step = steps[i];
    if (step.knows_covers) continue;
    if (i > 0 && !step.restarts) {
      step.covers = step.number - steps[i - 1].number;
      gaps.push_back(static_cast<double>(step.covers));
    } else if (i + 1 < steps.size() && !steps[i + 1].restarts) {
      step.covers =
          std::max<std::int64_t>(std::min(step.number, steps[i + 1].number - step.number), 1);
    }
  }
  const auto usual = static_cast<std::int64_t>(std::ceil(median(gaps).value_or(1)));
  for (LoggedStep& step : steps) {
    if (!step.knows_covers) step.covers = std::min(step.covers, usual);
  }
}

}  // namespace

void put_steps_in_order(StepLog& log, bool shared) {
  join_false_ranks(log);
  std::size_t duplicates = 0;
  std::set<std::int64_t> restarts;
  for (auto& [rank, steps] : log.ranks) {
    if (shared) put_oldest_first(steps);
    duplicates += drop_duplicates(steps, shared);
    if (log.are_means) count_covered(steps);
    for (const LoggedStep& step : steps) {
      if (step.restarts) restarts.insert(step.number);
    }
  }
  if (duplicates > 0) {
    log.warnings.push_back({"repeated-steps", "passed over " + count_of(duplicates, "line") +
                                                  " of steps that another process had printed"});
  }
  if (restarts.empty()) return;
  constexpr std::size_t kMaxRestartsListed = 4;
  std::vector<std::string> places;
  places.reserve(restarts.size());
  for (const std::int64_t number : restarts) places.push_back(std::to_string(number));
  log.warnings.push_back({"restarted", "the run begins again at step " +
                                           list_in_words(places, kMaxRestartsListed) +
                                           "; each part has its own warm-up"});
}

}  // namespace laptime
