#include "laptime/readers/logs/reader.h"

#include <re2/re2.h>

#include "laptime/base/io/records.h"
#include "laptime/base/text.h"
#include "laptime/readers/logs/crash.h"
#include "laptime/readers/logs/formats.h"

namespace laptime {
namespace {

using Formats = std::vector<std::unique_ptr<logs::LineFormat>>;

// All hear every line, and the one that finds most steps is taken.
constexpr std::array kLineFormats{
    logs::completed_step_lines, logs::megatron_lines,   logs::torchtitan_lines,
    logs::omni_lines,           logs::generation_lines, logs::nemo_lines,
    logs::automodel_lines,      logs::nanogpt_lines,    logs::speedrun_lines};

Formats formats_for(std::string_view head, const LogOptions& options) {
  Formats formats;
  if (options.pattern) {
    formats.push_back(logs::pattern_lines(*options.pattern));
  } else if (is_own_log(head)) {
    formats.push_back(logs::own_lines());
  } else {
    for (const auto make : kLineFormats) formats.push_back(make());
  }
  return formats;
}

std::size_t step_count(const StepLog& log) {
  std::size_t count = 0;
  for (const auto& rank : log.ranks) count += rank.second.size();
  return count;
}

StepLog read_lines(PeekedSource& source, const LogOptions& options) {
  const Formats formats = formats_for(source.head(), options);
  logs::CrashFinder crash;
  // Many trainers draw a bar beside their own lines, so it counts only where there are none.
  const std::unique_ptr<logs::LineFormat> console = logs::console_lines();
  logs::CrashFinder console_crash;
  logs::for_each_line(source, [&](const logs::LogLine& line) {
    std::size_t steps = 0;
    for (const auto& format : formats) {
      format->read(line);
      steps += format->steps_so_far();
    }
    crash.read(line.text, steps);
    if (formats.size() == 1) return;
    console->read(line);
    if (console->steps_so_far() > 0) console_crash.read(line.text, console->steps_so_far());
  });
  std::vector<StepLog> found;
  for (const auto& format : formats) found.push_back(format->finish());
  const auto merit = [](const StepLog& log) {
    return std::pair(step_count(log), log.warnings.size());
  };
  StepLog& best = *std::ranges::max_element(found, {}, merit);
  if (best.ranks.empty()) {
    StepLog log = console->finish();
    log.last_error = console_crash.last_error();
    if (!log.ranks.empty()) return log;
    for (const StepLog& other : found) {
      if (!other.why_no_steps.empty()) log.why_no_steps = other.why_no_steps;
    }
    best.why_no_steps = log.why_no_steps;
  }
  for (const StepLog& other : found) {
    if (&other == &best || other.ranks.empty()) continue;
    best.warnings.push_back({"mixed-logs", "has lines of " + other.format +
                                               " too, which were passed over for those of " +
                                               best.format});
  }
  best.last_error = crash.last_error();
  return std::move(best);
}

StepLog read_by_content(PeekedSource& source, const LogOptions& options) {
  if (is_event_file(source.head())) return logs::read_events(source, options.tag);
  if (is_trainer_state(source.head()) && !options.pattern) return logs::read_trainer_state(source);
  return read_lines(source, options);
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
  const std::string_view first = trim_front(head).substr(0, trim_front(head).find('\n'));
  return first.starts_with('{') && contains(first, "\"laptime-steps\"");
}

bool is_event_file(std::string_view head) {
  return begins_with_record(head);
}

void check_pattern(const std::string& pattern) {
  logs::pattern_lines(pattern);
}

StepLog read_log(PeekedSource& source, const LogOptions& options) {
  StepLog log = read_by_content(source, options);
  const Warnings unpacking = source.warnings();
  log.warnings.insert(log.warnings.begin(), unpacking.begin(), unpacking.end());
  return log;
}

}  // namespace laptime
