// Writes one run in each of the forms that `diff` and `compare` read.
#pragma once

#include <string>
#include <vector>

#include "laptime/base/time.h"

namespace laptime::test {

enum class InputForm : std::uint8_t {
  kTrace,
  kOwnLog,
  kTextLog,
  kServingResult,
  kTable,
  kBenchRow,
  kRecordWithWallTime,
  kRecordWithLog,
  kRecordWithTrace,
  kRecordWithLogAndTrace,
  kRecordWithResult,
};
constexpr int kInputForms = static_cast<int>(InputForm::kRecordWithResult) + 1;

/// Each form says as much of this as it has room for.
struct MadeRun {
  InputForm form = InputForm::kTrace;
  std::vector<Nanos> steps{20ms, 20ms, 20ms};
  double work = 1;
  std::string type = "bf16";  ///< Or "fp16", or "fp32".
  std::string device = "NVIDIA H100 80GB HBM3";
  int devices = 1;
  int repeats = 1;         ///< Of a record. Each is a hundredth slower than the one before.
  double traced_time = 1;  ///< Of a trace beside a log, over the log's.
};

void write_input(const std::string& path, const MadeRun& run);

}  // namespace laptime::test
