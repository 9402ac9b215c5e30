// The base class of the readers of text logs. format_table.h says how to add one.
#pragma once

#include <set>

#include "laptime/model/steps/log.h"
#include "laptime/readers/logs/line.h"
#include "laptime/readers/logs/prefixes.h"

namespace laptime::logs {

/// Is given every line of a log, and collects the steps from the lines of one format.
class LineFormat {
 public:
  /// `name` is the log's `format` in JSON. A format that prints its times with few digits must also
  /// set `log().resolution`, or else a verdict on them would be surer than they allow.
  explicit LineFormat(const char* name) { log_.format = name; }
  LineFormat(const LineFormat&) = delete;
  LineFormat& operator=(const LineFormat&) = delete;
  virtual ~LineFormat() = default;

  /// Calls add_step() if the line is a step of this format. Most lines are not, so an override
  /// looks for a fixed word before it does anything slower.
  virtual void read(const LogLine& line) = 0;

  [[nodiscard]] std::size_t steps_so_far() const { return steps_so_far_; }
  /// Returns the steps, with warnings of any damage. Call it once, after the last line.
  StepLog finish();

 protected:
  /// Runs after the last line, for work that needs all of the steps.
  virtual void finalize() {}
  /// Removes the ranks that belong to an earlier run in the same file. See other_runs.h.
  virtual void drop_other_runs(int last_rank);

  StepLog& log() { return log_; }
  /// Returns the rank that a launcher named in `prefix`, the text before a message, or else 0.
  int rank_in(std::string_view prefix);
  void add_step(int rank, LoggedStep step);
  /// Counts a line whose step is added only in finalize(). An error before it is then no crash.
  void count_step() { ++steps_so_far_; }
  /// Notes a line that a process prints as it starts. Each rank's next step must warm up again.
  void note_process_start() { ranks_running_.clear(); }
  /// Notes a line that should have given a step, and did not. finish() warns of such lines.
  void note_damaged_line(const LogLine& line);

 private:
  StepLog log_;
  RankNumbering rank_numbering_;
  int last_rank_ = 0;            // of the last step, or of the last call of rank_in()
  std::set<int> ranks_running_;  // the ranks that have had a step since a process last started
  std::size_t steps_so_far_ = 0;
  std::size_t damaged_lines_ = 0;
  std::size_t first_damaged_line_ = 0;
  bool is_truncated_ = false;
};

}  // namespace laptime::logs
