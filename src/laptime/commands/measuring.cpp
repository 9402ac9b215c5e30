#include "laptime/commands/measuring.h"

#include <cstdio>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/readers/logs/reader.h"

namespace laptime::cli {

void declare_run_options(std::vector<Option>& options, RunSpec& spec) {
  options.insert(options.end(),
                 {{"--timeout", "TIME", "Stop a run after this long, as in 90s or 10m",
                   [&spec](auto& text) { spec.timeout = parse_duration(text); }},
                  {"--devices", "N", "Give it N of the visible GPUs, and not all",
                   [&spec](auto& n) { spec.devices = parse_count(n, 1); }},
                  {"--steps", "N", "End it once N steady steps are timed, and a few are traced",
                   [&spec](auto& n) { spec.steps = parse_count(n, 2); }},
                  {"--no-trace", "", "Neither look for its steps, nor trace it",
                   [&spec](auto&) { spec.turn_tracing_off(); }},
                  {"--pattern", "REGEX", "Steps are the lines that match, as for `laptime steps`",
                   [&spec](auto& pattern) {
                     check_pattern(pattern);
                     spec.pattern = pattern;
                   }}});
}

std::pair<std::string, std::string> parse_assignment(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw Error("'" + text + "' is not like NAME=value");
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::vector<std::string> command_from_arguments(const std::vector<std::string>& after_dashes,
                                                const std::vector<std::string>& others) {
  if (after_dashes.empty()) return others;
  if (!others.empty()) throw Error("'" + others[0] + "' is no option; the command goes after --");
  return after_dashes;
}

void print_progress(const std::string& line) {
  static_cast<void>(std::fputs(("laptime: " + printable(line) + "\n").c_str(), stderr));
}

}  // namespace laptime::cli
