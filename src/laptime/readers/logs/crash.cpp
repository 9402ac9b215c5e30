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
    *this = {};
    steps_ = steps;
  } else if (contains(line, "Exception ignored")) {
    is_ignored_ = true;
  } else if (is_ignored_) {
    is_ignored_ = !RE2::PartialMatch(line, exception);
  } else if (RE2::PartialMatch(line, exception) || RE2::PartialMatch(line, fatal)) {
    last_error_ = trim(line);
  }
}

}  // namespace laptime::logs
