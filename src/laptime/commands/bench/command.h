// `laptime bench`, for a program that brings operators of its own.
#pragma once

#include "laptime/commands/command.h"
#include "laptime/measure/bench/operation.h"

namespace laptime::cli {

struct BenchHost {
  bench::Registry registry;
  std::vector<std::string> workloads;  ///< If none is named.
  std::vector<std::string> program;    ///< With a folder after them, these words start a rank. By
                                       ///< default, this program does.
  std::string python = "python3";
  std::function<void()> poll;  ///< Throws to stop the run.
};

Command bench_command(const Host& host, BenchHost bench_host);

}  // namespace laptime::cli
