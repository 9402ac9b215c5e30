// The log of what a measured command prints.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "laptime/base/io/descriptor.h"
#include "laptime/base/secrets/redact.h"

namespace laptime {

/// Writes whole lines to a file, without secrets, and keeps the lines that could explain a failure.
class CommandLog {
 public:
  /// With `echo`, the lines also go to standard error.
  CommandLog(std::string path, Secrets secrets, bool echo);

  /// Takes any piece of the output. Throws if the file cannot be written.
  void add(std::string_view text);
  /// Writes what is left of an unfinished line.
  void flush();
  void stop_echo() { echo_ = false; }
  /// Moves the log so far to `path`, and continues in an empty file.
  void rotate_to(const std::string& path);

  std::function<void(std::string_view line)> watch;  ///< If set, it is called with each line.
  std::string last_line;
  std::string out_of_memory_line;  ///< The first line that says that memory ran out.
  std::string missing_line;    ///< The last line that says that a module or a device is missing.
  std::string disk_full_line;  ///< The last line that says that the disk is full.

 private:
  void open();
  void write(std::string_view text);
  void scan_line(std::string_view line);

  std::string path_;
  Secrets secrets_;
  bool echo_;
  std::unique_ptr<Descriptor> file_;
  std::string pending_;  // output that is not written yet, because a secret may continue after it
};

}  // namespace laptime
