#include "laptime/readers/logs/reader.h"

#include <re2/re2.h>

#include <algorithm>

#include "laptime/base/check.h"
#include "laptime/base/io/tfrecord.h"
#include "laptime/base/text.h"
#include "laptime/readers/logs/crash.h"
#include "laptime/readers/logs/format_table.h"

namespace laptime {
namespace {

/// Gives each line to several formats, and watches for a crash after the last step that any found.
class LineFormatSet {
 public:
  void add(std::unique_ptr<logs::LineFormat> format) { formats_.push_back(std::move(format)); }

  void read(const logs::LogLine& line) {
    std::size_t steps = 0;
    for (const auto& format : formats_) {
      format->read(line);
      steps += format->steps_so_far();
    }
    crash_finder_.read(line.text, steps);
  }

  /// Returns the log of the format that found the most steps.
  StepLog finish() {
    CHECK(!formats_.empty());
    std::vector<StepLog> found;
    for (const auto& format : formats_) found.push_back(format->finish());
    // Where none found a step, one that saw damaged lines has the most to say.
    StepLog& best = *std::ranges::max_element(found, {}, [](const StepLog& log) {
      return std::pair(step_count(log), log.warnings.size());
    });
    std::string why_no_steps;
    for (const StepLog& other : found) {
      if (!other.why_no_steps.empty()) why_no_steps = other.why_no_steps;
      if (&other == &best || other.ranks.empty()) continue;
      best.warnings.push_back({"mixed-logs", "has lines of " + other.format +
                                                 " too, which were passed over for those of " +
                                                 best.format});
    }
    if (best.ranks.empty()) best.why_no_steps = why_no_steps;
    best.last_error = crash_finder_.last_error();
    return std::move(best);
  }

 private:
  static std::size_t step_count(const StepLog& log) {
    std::size_t count = 0;
    for (const auto& [rank, steps] : log.ranks) count += steps.size();
    return count;
  }

  std::vector<std::unique_ptr<logs::LineFormat>> formats_;
  logs::CrashFinder crash_finder_;
};

StepLog read_lines_as(std::unique_ptr<logs::LineFormat> format, Source& source) {
  LineFormatSet formats;
  formats.add(std::move(format));
  logs::for_each_line(source, [&](const logs::LogLine& line) { formats.read(line); });
  return formats.finish();
}

/// Tries all the formats in the table at once. Many trainers draw a progress bar beside their own
/// lines, so bars count only if no format finds a step.
StepLog read_lines_of_any_format(Source& source) {
  LineFormatSet formats;
  for (const auto make_format : logs::kLineFormats) formats.add(make_format());
  const std::unique_ptr<logs::LineFormat> console = logs::trainer_console_format();
  logs::CrashFinder console_crash_finder;
  logs::for_each_line(source, [&](const logs::LogLine& line) {
    formats.read(line);
    console->read(line);
    if (console->steps_so_far() > 0) console_crash_finder.read(line.text, console->steps_so_far());
  });

  StepLog log = formats.finish();
  if (!log.ranks.empty()) return log;
  StepLog console_log = console->finish();
  if (!console_log.ranks.empty()) {
    console_log.last_error = console_crash_finder.last_error();
    return console_log;
  }
  if (log.why_no_steps.empty()) log.why_no_steps = console_log.why_no_steps;
  return log;
}

StepLog read_by_content(PeekedSource& source, const LogOptions& options) {
  const std::string_view head = source.head();
  if (is_event_file(head)) return logs::read_tensorboard_events(source, options.tag);
  if (options.pattern) return read_lines_as(logs::pattern_format(*options.pattern), source);
  if (is_trainer_state(head)) return logs::read_trainer_state(source);
  if (is_own_log(head)) return read_lines_as(logs::own_format(), source);
  return read_lines_of_any_format(source);
}

}  // namespace

bool is_indirect_format(std::string_view format) {
  return format == kProgressBarFormat || format == kWallTimesFormat || format == kTrainerFormat ||
         format == kTrainerStateFormat;
}

bool is_trainer_state(std::string_view head) {
  static const RE2 history(R"("log_history"\s*:\s*\[\s*[{\]])", RE2::Latin1);
  if (!contains(head, "log_history") || is_own_log(head)) return false;
  std::string plain(head);
  logs::strip_colours(plain);
  return RE2::PartialMatch(plain, history);
}

bool is_own_log(std::string_view head) {
  const std::string_view text = trim_front(head);
  const std::string_view first_line = text.substr(0, text.find('\n'));
  return first_line.starts_with('{') && contains(first_line, "\"laptime-steps\"");
}

bool is_event_file(std::string_view head) {
  return begins_with_tfrecord(head);
}

void check_pattern(const std::string& pattern) {
  logs::pattern_format(pattern);
}

StepLog read_log(PeekedSource& source, const LogOptions& options) {
  StepLog log = read_by_content(source, options);
  for (const auto& [rank, steps] : log.ranks) CHECK(!steps.empty());
  const Warnings unpacking = source.warnings();
  log.warnings.insert(log.warnings.begin(), unpacking.begin(), unpacking.end());
  return log;
}

}  // namespace laptime
