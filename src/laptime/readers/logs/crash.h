// Finds out whether a log ends in a crash, from the errors after its last step.
#pragma once

#include <string>
#include <string_view>

namespace laptime::logs {

class CrashFinder {
 public:
  /// `steps` counts the steps up to this line. An error that more steps follow did not end the run.
  void read(std::string_view line, std::size_t steps);

  /// Returns the last line after the last step that tells of a crash. It is empty if none does.
  [[nodiscard]] const std::string& last_error() const { return last_error_; }

 private:
  std::string last_error_;
  std::size_t steps_ = 0;
  // Python prints the traceback of an exception in a destructor, and goes on.
  bool in_ignored_traceback_ = false;
};

}  // namespace laptime::logs
