#include "laptime/readers/logs/crash.h"

#include <re2/re2.h>

#include "laptime/base/text.h"

namespace laptime::logs {

void CrashFinder::read(std::string_view line, std::size_t steps) {
  static const RE2 exception(R"(\w(Error|Exception)(: |$)|KeyboardInterrupt)", RE2::Latin1);
  static const RE2 fatal(
      R"(Traceback \(most recent|(CUDA|HIP) (error|out of memory)|Out of memory|RESOURCE_EXHAUSTED|)"
      "Segmentation fault|Bus error|core dumped|^Aborted|Killed|terminate called|Check failed|"
      "Fatal Python error|Memory access fault|Watchdog caught|CANCELLED AT|srun: error|"
      "death signal",
      RE2::Latin1);
  if (steps > steps_) {
    last_error_.clear();
    in_ignored_traceback_ = false;
    steps_ = steps;
  } else if (contains(line, "Exception ignored")) {
    in_ignored_traceback_ = true;
  } else if (in_ignored_traceback_) {
    // A traceback ends with the line that names its exception.
    in_ignored_traceback_ = !RE2::PartialMatch(line, exception);
  } else if (RE2::PartialMatch(line, exception) || RE2::PartialMatch(line, fatal)) {
    last_error_ = trim(line);
  }
}

}  // namespace laptime::logs
