// A command as plain data: its help, its options and the function that runs it. The program's
// parser, its suggestions, the shells' completion and the Python module are all made from these.
// Only main.cpp knows the argument parser, which is slow to compile.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "laptime/ingest/files.h"
#include "laptime/report/report.h"

namespace laptime::cli {

enum class Exit { kDone = 0, kCheckFailed = 1, kUnusable = 2, kInterrupted = 130 };

struct Option {
  std::string names;       ///< "-o,--output"
  std::string value_name;  ///< Empty for a flag.
  std::string help;        ///< If it is empty, --help leaves the option out.
  /// It is called for each use of the option, and throws Error for a bad value.
  std::function<void(const std::string&)> set;
  bool takes_many = false;           ///< It takes all the values up to the next option.
  std::vector<std::string> choices;  ///< What a shell offers as its value.

  /// Returns each of its names: "-o", "--output".
  [[nodiscard]] std::vector<std::string> flags() const;
};

/// An option of another tool, which is refused with what to use instead.
struct RefusedOption {
  std::string names;  ///< "--isl,--osl"
  std::string advice;
};

struct Command {
  std::string name;
  std::string summary;
  std::string examples;
  std::string paths_help;
  std::vector<Option> options;
  std::function<Exit(const std::vector<std::string>& paths)> run;
  /// Returns what `run` would write, for a caller such as Python. Only reporting commands have it.
  std::function<Report(const std::vector<std::string>& paths)> report;
  /// Takes the words after `--`. Only commands that run another have it.
  std::function<void(const std::vector<std::string>& words)> set_words;

  std::vector<RefusedOption> refused;

  /// Returns the option that has this flag, or null.
  [[nodiscard]] const Option* option(std::string_view flag) const;
  /// Returns the flags that --help shows.
  [[nodiscard]] std::vector<std::string> flags() const;
};

/// What differs between the programs that run commands: `laptime` itself, and the Python module.
struct Host {
  decltype(TraceOptions::progress) progress;
  decltype(TraceOptions::map_tasks) map_tasks;
  std::vector<std::string> words;  ///< The command line.
};

Command analyze_command(const Host& host);
Command bench_command(const Host& host);
Command bisect_command(const Host& host);
Command compare_command(const Host& host);
Command completion_command(const Host& host);
Command diff_command(const Host& host);
Command env_command(const Host& host);
Command export_command(const Host& host);
Command history_command(const Host& host);
Command load_command(const Host& host);
Command predict_command(const Host& host);
Command run_command(const Host& host);
Command steps_command(const Host& host);
Command sweep_command(const Host& host);

inline std::vector<Command> all_commands(const Host& host) {
  return {diff_command(host),    analyze_command(host),   compare_command(host),
          predict_command(host), steps_command(host),     history_command(host),
          run_command(host),     sweep_command(host),     bisect_command(host),
          load_command(host),    bench_command(host),     export_command(host),
          env_command(host),     completion_command(host)};
}

}  // namespace laptime::cli
