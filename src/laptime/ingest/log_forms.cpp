#include "laptime/ingest/log_forms.h"

#include <re2/re2.h>

#include <set>

#include "laptime/ingest/inputs.h"
#include "laptime/readers/logs/reader.h"

namespace laptime {
namespace {

/// Ranks a log by its detail; the lowest is preferred. laptime's own log says most, then text, then
/// TensorBoard's events, and a Trainer's one total least.
int log_preference(const StepLog& log) {
  if (log.format == kOwnLogFormat) return 0;
  if (log.format == kTrainerStateFormat) return 3;
  if (log.format == kTensorBoardFormat) return 2;
  return 1;
}

/// Drops each log that has a preferred one in its folder. TensorBoard's files in a subfolder
/// "tensorboard" count as being in that folder.
void keep_best_in_each_folder(std::vector<StepLog>& logs) {
  std::map<std::string, int> best;
  for (const StepLog& log : logs) {
    int& known = best.try_emplace(folder_of(log.name), log_preference(log)).first->second;
    known = std::min(known, log_preference(log));
  }
  std::erase_if(logs, [&](const StepLog& log) {
    // A state that was renamed is a run that someone set aside.
    if (log.format == kTrainerStateFormat && !log.name.ends_with("/trainer_state.json")) {
      return false;
    }
    const std::string own = folder_of(log.name);
    return std::ranges::any_of(best, [&](const auto& entry) {
      const bool covers = own == entry.first || (log.format == kTensorBoardFormat &&
                                                 own.starts_with(entry.first + "tensorboard/"));
      return covers && entry.second < log_preference(log);
    });
  });
}

/// Keeps the trainer_state.json that goes furthest. Each of a Trainer's checkpoints holds the
/// history so far, and its output folder holds all of it.
void drop_earlier_states(std::vector<StepLog>& logs) {
  static const RE2 checkpoint(R"((^|/)(last-checkpoint|checkpoint-\d+)/(trainer_state\.json)$)");
  using Extent = std::pair<std::int64_t, bool>;  // its last step, and whether it is the final one
  const auto run_and_extent = [](const StepLog& log) {
    std::string run = log.name;
    const bool is_final = !RE2::Replace(&run, checkpoint, R"(\1\3)");
    return std::pair(run, Extent(log.ranks.begin()->second.back().number, is_final));
  };
  std::map<std::string, Extent> furthest;
  for (const StepLog& log : logs) {
    const auto [run, extent] = run_and_extent(log);
    furthest[run] = std::max(furthest[run], extent);
  }
  std::erase_if(logs, [&](const StepLog& log) {
    const auto [run, extent] = run_and_extent(log);
    return log.format == kTrainerStateFormat && extent < furthest.at(run);
  });
}

/// A Trainer prints its totals to "job.out", and draws its bar, which says more, in "job.err".
void drop_totals_beside_bars(std::vector<StepLog>& logs) {
  const auto stem = [](const StepLog& log) { return log.name.substr(0, log.name.rfind('.')); };
  std::set<std::string> with_bars;
  for (const StepLog& log : logs) {
    if (log.format == kTrainerFormat && log.name.ends_with(".err")) with_bars.insert(stem(log));
  }
  std::erase_if(logs, [&](const StepLog& log) {
    return log.is_whole_run && log.name.ends_with(".out") && with_bars.contains(stem(log));
  });
}

/// Nearly any run leaves a progress bar or wall times somewhere, so they count only where there is
/// no other log.
void drop_fallback_logs(std::vector<StepLog>& logs) {
  for (const char* format : {kWallTimesFormat, kProgressBarFormat}) {
    const auto is_fallback = [&](const StepLog& log) { return log.format == format; };
    if (!std::ranges::all_of(logs, is_fallback)) std::erase_if(logs, is_fallback);
  }
}

}  // namespace

void drop_superseded_logs(std::vector<StepLog>& logs) {
  drop_fallback_logs(logs);
  drop_totals_beside_bars(logs);
  drop_earlier_states(logs);
  keep_best_in_each_folder(logs);
}

}  // namespace laptime
