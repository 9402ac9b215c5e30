#include "laptime/analysis/steps/order.h"

#include <set>
#include <span>

#include "laptime/base/statistics.h"
#include "laptime/base/text.h"
#include "laptime/base/units.h"

namespace laptime {
namespace {

/// Line numbers, as `grep -n` writes them, look like a launcher's ranks.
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

/// Processes that work together log nearly the same times, however far one's lines lag.
bool echoes(std::span<const LoggedStep> next, const std::map<std::int64_t, Nanos>& earlier) {
  constexpr std::size_t kCompared = 8;
  constexpr double kAlike = 0.05;
  next = next.first(std::min(next.size(), kCompared));
  // A process that has restarted cannot go on from the highest step without running that again.
  const std::int64_t highest = earlier.rbegin()->first;
  const auto beyond =
      std::ranges::find_if(next, [&](auto& step) { return step.number >= highest; });
  if (beyond != next.end() && beyond->number == highest + 1) return true;
  std::size_t seen = 0;
  std::size_t alike = 0;
  for (const LoggedStep& step : next) {
    const auto found = earlier.find(step.number);
    if (found == earlier.end()) break;
    const Nanos own = step.duration.value_or(0ns);
    if (seen++ == 0 && own > 2 * found->second) return false;  // it compiled again
    alike += to_double(abs(own - found->second)) <= kAlike * to_double(own) ? 1U : 0U;
  }
  return seen > 0 && 2 * alike >= seen;
}

/// Gives how many it dropped. Without `shared`, the log is one process's, and nothing is a repeat.
std::size_t drop_repeats(std::vector<LoggedStep>& steps, bool shared) {
  std::vector<LoggedStep> kept;
  std::map<std::int64_t, Nanos> of_process;
  std::optional<std::int64_t> echoed;  // the number on the line before, if that was a repeat
  for (std::size_t i = 0; i < steps.size(); ++i) {
    LoggedStep& step = steps[i];
    if (!kept.empty() && step.number <= kept.back().number && !step.restarts) {
      const bool goes_on = step.number == kept.back().number || (echoed && step.number >= *echoed);
      if (shared && (goes_on || echoes(std::span(steps).subspan(i), of_process))) {
        echoed = step.number;
        continue;
      }
      step.restarts = true;
    }
    echoed.reset();
    if (step.restarts) of_process.clear();
    of_process[step.number] = step.duration.value_or(0ns);
    kept.push_back(std::move(step));
  }
  const std::size_t dropped = steps.size() - kept.size();
  steps = std::move(kept);
  return dropped;
}

/// A longer gap than the usual one is of lines that are missing, and not of a longer mean.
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
  std::size_t repeats = 0;
  std::set<std::int64_t> restarts;
  for (auto& [rank, steps] : log.ranks) {
    if (shared) put_oldest_first(steps);
    repeats += drop_repeats(steps, shared);
    if (log.are_means) count_covered(steps);
    for (const LoggedStep& step : steps) {
      if (step.restarts) restarts.insert(step.number);
    }
  }
  if (repeats > 0) {
    log.warnings.push_back({"repeated-steps", "passed over " + count_of(repeats, "line") +
                                                  " of steps that another process had printed"});
  }
  if (restarts.empty()) return;
  std::vector<std::string> places;
  places.reserve(restarts.size());
  for (const std::int64_t number : restarts) places.push_back(std::to_string(number));
  log.warnings.push_back({"restarted", "the run begins again at step " + list_in_words(places, 4) +
                                           "; each part has its own warm-up"});
}

}  // namespace laptime
