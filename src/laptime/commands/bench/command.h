// `laptime bench`, for a program that brings operators of its own.
#pragma once

#include "laptime/commands/command.h"
#include "laptime/measure/bench/operation.h"

namespace laptime::cli {

struct BenchHost {
  bench::Registry registry;
  std::vector<std::string> workloads;  ///< The default, if the user names none.
  /// With a folder after them, these words start a rank. If empty, this program does.
  std::vector<std::string> program;
  std::string python = "python3";
  std::function<void()> poll;  ///< Throws to stop the run.
};

Command bench_command(const Host& host, BenchHost bench_host);

}  // namespace laptime::cli
