// A program of two equal steps that runs some operators back to back, for tests of causes.
#pragma once

#include "support/trace_builder.h"

namespace laptime::test {

struct Op {
  std::string name;  ///< Empty for a kernel that no operator launched.
  std::string args;
  Nanos time;
  std::string kernel = "kernel";
};

Op mm(std::int64_t m, std::int64_t n, std::int64_t k, Nanos time,
      const std::string& type = "c10::BFloat16");

TraceBuilder program(const std::vector<Op>& ops,
                     const std::string& device = "NVIDIA H100 80GB HBM3");

}  // namespace laptime::test
