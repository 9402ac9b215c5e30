#include "laptime/readers/logs/line_format.h"

#include <fmt/format.h>

#include "laptime/base/units.h"
#include "laptime/readers/logs/other_runs.h"

namespace laptime::logs {

int LineFormat::rank_in(std::string_view prefix) {
  last_rank_ = rank_numbering_.rank_in(prefix);
  return last_rank_;
}

void LineFormat::add_step(int rank, LoggedStep step) {
  std::vector<LoggedStep>& steps = log_.ranks[rank];
  const bool is_first_since_start = ranks_running_.insert(rank).second;
  step.restarts = is_first_since_start && !steps.empty();
  steps.push_back(std::move(step));
  last_rank_ = rank;
  count_step();
}

void LineFormat::note_damaged_line(const LogLine& line) {
  is_truncated_ = line.unterminated;
  if (is_truncated_) return;
  if (damaged_lines_ == 0) first_damaged_line_ = line.number;
  ++damaged_lines_;
}

void LineFormat::drop_other_runs(int last_rank) {
  drop_ranks_of_other_runs(log_, last_rank, LoggedTimes::kWholeSteps);
}

StepLog LineFormat::finish() {
  finalize();
  drop_other_runs(last_rank_);
  if (damaged_lines_ > 0) {
    log_.warnings.push_back(
        {"damaged-lines", fmt::format("passed over {} of steps with no usable time, from line {}",
                                      count_of(damaged_lines_, "line"), first_damaged_line_)});
  }
  if (is_truncated_) {
    log_.warnings.push_back({"truncated", "its last line is cut short, and was passed over"});
  }
  return std::move(log_);
}

}  // namespace laptime::logs
