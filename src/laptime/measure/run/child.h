// A command under a keeper, and the log of what it prints.
#pragma once

#include <functional>

#include "laptime/base/io/descriptor.h"
#include "laptime/base/secrets/redact.h"
#include "laptime/base/time.h"
#include "laptime/model/machine/variables.h"

namespace laptime {

/// Writes whole lines, without secrets, and notes those that explain a failure.
class CommandLog {
 public:
  /// With `echo`, lines go to standard error too.
  CommandLog(std::string path, Secrets secrets, bool echo);

  /// Throws if the file cannot be written.
  void add(std::string_view text);
  void flush();
  /// Moves what it holds to another file, and goes on in an empty one.
  void set_aside(const std::string& path);

  std::function<void(std::string_view line)> watch;
  std::string last_line;
  std::string memory_line;  ///< The first that says that memory ran out.
  std::string lack_line;    ///< The last that says that a module or a device is missing.
  std::string disk_line;    ///< The last that says that the disk is full.

 private:
  void open();
  void write(std::string lines);

  std::string path_;
  Secrets secrets_;
  bool echo_;
  std::optional<Descriptor> file_;
  std::string pending_;
};

struct Ending {
  int start_error = 0;  ///< An errno.
  std::optional<int> status;
  std::optional<Nanos> wall;
};

class Child {
 public:
  Child(const std::vector<std::string>& command, const Variables& variables,
        const std::string& directory, CommandLog& log);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Ends it, and waits until all that it started is gone.
  ~Child();

  /// Copies output to the logs of this child and of `other`, waiting a moment for some.
  void pump(Child* other = nullptr);
  /// Whether it and all that it started are gone.
  [[nodiscard]] bool done() const { return done_; }
  void stop();

  [[nodiscard]] Ending ending() const;

 private:
  void take_output();
  void take_news();
  [[nodiscard]] std::optional<std::int64_t> told(std::string_view what) const;

  CommandLog* log_;
  Pipe output_;
  Pipe news_;
  pid_t keeper_;
  std::string told_;
  bool done_ = false;
};

}  // namespace laptime
