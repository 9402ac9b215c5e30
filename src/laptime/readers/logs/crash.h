// Whether a log ends in a crash.
#pragma once

#include <string>
#include <string_view>

namespace laptime::logs {

class CrashFinder {
 public:
  /// `steps` counts those up to this line. An error that more steps follow did not end the run.
  void read(std::string_view line, std::size_t steps);

  /// Empty if no line after the last step tells of a crash.
  [[nodiscard]] const std::string& last_error() const { return last_error_; }

 private:
  std::string last_error_;
  std::size_t steps_ = 0;
  bool is_ignored_ = false;  // Python prints an exception in a destructor, and goes on
};

}  // namespace laptime::logs
