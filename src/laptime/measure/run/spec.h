// Describes a command to measure, and how to run it.
#pragma once

#include <functional>

#include "laptime/model/record/record.h"

namespace laptime {

/// Is called with each line of progress.
using ProgressCallback = std::function<void(const std::string& line)>;

/// A server that is started before the command, and stopped after it.
struct ServerSpec {
  std::vector<std::string> command;
  // Exactly one of these two is set.
  std::string ready_url;   ///< The server is ready when this URL answers.
  std::string ready_line;  ///< The server is ready when it prints a line that matches this pattern.
  /// How long it may take to become ready. Loading and compiling a large model takes minutes.
  Nanos timeout = 20min;
};

struct RunSpec {
  std::vector<std::string> command;
  std::string directory = ".";
  VariableChanges changes;  ///< How the command's environment differs from laptime's own.
  std::optional<ServerSpec> server;
  std::optional<Nanos> timeout;
  std::optional<int> devices;  ///< How many GPUs the command gets. By default, all visible ones.
  int warmups = 0;             ///< How many unmeasured runs come first.
  bool is_warm = false;        ///< Whether an earlier repeat has done the warm-ups.
  bool trace = true;           ///< Whether the hook and StepProfiler are told to trace.
  bool hook = true;            ///< Whether the hook finds and times the steps of Python programs.
  std::optional<int> steps;    ///< The command is ended once it has run this many steady steps.
  std::optional<std::string> pattern;  ///< Matches the lines of the output that are steps.
  Variables fields;                    ///< What the user says is measured, such as the model.
  std::optional<PointName> point;      ///< Set in a sweep.
  /// Set by a caller that watches the code itself. It completes the record before that is written.
  std::function<void(RunRecord&)> record_code;
  /// Set by a caller that runs a copy of the code. It returns what is run in place of the spec that
  /// it is given. The record is of the spec as it stands.
  std::function<RunSpec(RunSpec)> relocate;

  /// As --no-trace does.
  void turn_tracing_off() { trace = hook = false; }

  /// Returns the server's command, which is empty if there is no server.
  [[nodiscard]] std::vector<std::string> server_command() const {
    if (!server) return {};
    return server->command;
  }
};

}  // namespace laptime
