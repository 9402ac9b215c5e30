// One line of a log, and the figures in it.
#pragma once

#include <functional>
#include <set>

#include "laptime/base/io/source.h"
#include "laptime/model/steps/log.h"

namespace laptime::logs {

struct LogLine {
  std::string_view text;  ///< Without colours.
  std::size_t number = 0;
  bool unterminated = false;  ///< It is the last, and may have been cut.
};

/// A carriage return ends a line too, as progress bars mean it to. Very long lines lose their ends.
void for_each_line(Source& source, const std::function<void(const LogLine&)>& visit);

enum class Commas : std::uint8_t { kEndNumbers, kGroupThousands };

/// Takes a number, "nan" or "inf" from the front of `text`, after any spaces.
std::optional<double> take_number(std::string_view& text, Commas commas = Commas::kEndNumbers);

/// The number after the first `key` that is not the end of a longer word.
std::optional<double> number_after(std::string_view text, std::string_view key,
                                   Commas commas = Commas::kEndNumbers);

/// Nothing unless it is a finite amount, from 0 up.
std::optional<double> as_amount(std::optional<double> number, double unit = 1);
/// Nothing unless a step could take so many of `unit`.
std::optional<Nanos> as_duration(std::optional<double> number, Nanos unit);
std::optional<std::int64_t> as_step_number(std::optional<double> number);

/// `mean` was over its own `covers` steps and the `first` too. This leaves it with its own.
void remove_first_from_mean(const LoggedStep& first, LoggedStep& mean);

/// Makes the log one mean over a whole run, if that took any time and any steps.
bool set_whole_run(double seconds, double steps, std::optional<double> loss, StepLog& log);

/// Colours may be raw, or spelled out by whatever kept the log. Web pages add hard spaces.
void strip_colours(std::string& text);

/// Hears every line, and gathers those of one kind of log.
class LineFormat {
 public:
  explicit LineFormat(const char* format) { log_.format = format; }
  LineFormat(const LineFormat&) = delete;
  LineFormat& operator=(const LineFormat&) = delete;
  virtual ~LineFormat() = default;

  virtual void read(const LogLine& line) = 0;
  [[nodiscard]] std::size_t steps_so_far() const { return steps_so_far_; }
  StepLog finish();

 protected:
  /// After the last line.
  virtual void settle() {}
  StepLog& log() { return log_; }
  /// The rank that a launcher put before a line: "[rank3]:", "3: ", "[pod/name/main]". Otherwise 0.
  int rank_in(std::string_view prefix);
  /// For a line that a process prints as it starts. Each rank's next step must warm up again.
  void note_start();
  void add(int rank, LoggedStep step);
  /// For a line of a step that does not go through `add`.
  void count_step() { ++steps_so_far_; }
  /// Notes a line that should have given a step, and did not.
  void count_damaged(const LogLine& line);

 private:
  StepLog log_;
  std::map<std::string, int> ranks_;  // by what names them
  std::set<int> taken_;
  int last_rank_ = 0;      // of the last line that was asked about
  std::set<int> running_;  // the ranks that have had a step since the last start
  std::size_t steps_so_far_ = 0;
  std::size_t damaged_ = 0;
  std::size_t first_damaged_ = 0;
  bool cut_ = false;
};

}  // namespace laptime::logs
