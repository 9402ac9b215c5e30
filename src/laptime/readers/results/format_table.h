// The table of the benchmarks whose results laptime reads.
//
// To add a format:
//  1. Write one file in this folder, with a function that returns a ResultFormat. That says how to
//     recognise the format and how to read it; fill in only the forms that the tool writes. To
//     copy from: rl_kernel.cpp reads JSON and CSV, and offline_console.cpp reads console output. A
//     benchmark of servers need only put its figures under vLLM's keys; see serving.h.
//  2. Add that function's name to the table below. The build finds the new file by itself.
//
// Where two formats could read the same file or JSON object, the earlier one does.
#pragma once

#include <string_view>
#include <vector>

#include "laptime/readers/results/pasted.h"
#include "laptime/readers/results/reader.h"

#define LAPTIME_RESULT_FORMATS(FORMAT) \
  FORMAT(diffusion_serving_format)     \
  FORMAT(text_serving_format)          \
  FORMAT(serving_console_format)       \
  FORMAT(offline_format)               \
  FORMAT(offline_console_format)       \
  FORMAT(llama_bench_format)           \
  FORMAT(llama_tables_format)          \
  FORMAT(aiperf_format)                \
  FORMAT(guidellm_format)              \
  FORMAT(nccl_tests_format)            \
  FORMAT(bench_format)                 \
  FORMAT(rl_kernel_format)

namespace laptime {

/// A file's header, or its first keys, must be within this many bytes of its start.
constexpr std::size_t kOpeningBytes = 4096;

/// Two JSON keys, without quotes, that only one tool writes together.
struct KeyPair {
  const char* first;
  const char* second;
};

/// Regular expressions that must all match somewhere in a text.
struct TextSignature {
  std::vector<const char*> patterns;
};

/// A reader returns nothing for input of another format, and throws for its own that is unusable.
struct ResultFormat {
  // JSON. A file may hold one object, a list of them, JSON lines, or objects amid other output.

  /// Any of these pairs identifies the format, wherever its keys stand.
  std::vector<KeyPair> key_pairs;
  /// A regular expression that identifies it within kOpeningBytes, for files so large that the
  /// pairs may not be seen.
  const char* opening_pattern = nullptr;
  std::vector<Run> (*read_json)(const Value& object) = nullptr;

  // Console output, which may stand anywhere in a text, beside that of other tools.

  /// Any of these identifies the format.
  std::vector<TextSignature> console_signatures;
  std::vector<Run> (*read_console)(const PastedText& pasted, Warnings& warnings) = nullptr;

  // A file that this format has to itself, such as a CSV.

  /// Is given the first kOpeningBytes of the file.
  bool (*is_whole_file)(std::string_view opening) = nullptr;
  std::vector<Run> (*read_whole_file)(std::string_view text, const TableOptions& options,
                                      Warnings& warnings) = nullptr;
};

// The table is expanded twice: to declare each function, and to call them all.
#define LAPTIME_DECLARE(name) ResultFormat name();
LAPTIME_RESULT_FORMATS(LAPTIME_DECLARE)
#undef LAPTIME_DECLARE

inline const std::vector<ResultFormat>& result_formats() {
#define LAPTIME_CALL(name) name(),
  static const std::vector<ResultFormat> formats{LAPTIME_RESULT_FORMATS(LAPTIME_CALL)};
#undef LAPTIME_CALL
  return formats;
}

}  // namespace laptime
