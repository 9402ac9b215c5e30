// laptime's handle on a command that runs under a supervisor.
#pragma once

#include "laptime/base/io/descriptor.h"
#include "laptime/measure/run/command_log.h"
#include "laptime/measure/run/supervisor.h"

namespace laptime {

class Child {
 public:
  /// Starts the command, with `variables` as its whole environment. `log` must outlive the child.
  Child(const std::vector<std::string>& command, const Variables& variables,
        const std::string& directory, CommandLog& log);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Waits a moment for output from this child and from `other`, and copies it to their logs.
  void pump(Child* other = nullptr);
  /// Ends the command, and waits until every process that it started is gone.
  void stop();

  /// Whether the command and every process that it started are gone.
  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] CommandStatus ending() const { return parse_supervisor_reports(report_text_); }

 private:
  void read_output();
  void read_reports();
  void finish();

  CommandLog* log_;
  Pipe output_;
  Pipe reports_;
  int output_descriptor_ = output_.reader.value().get();
  int report_descriptor_ = reports_.reader.value().get();
  pid_t supervisor_;
  std::string report_text_;
  bool done_ = false;
};

}  // namespace laptime
