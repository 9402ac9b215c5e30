// Reads benchmarks' result files and console output, and tables that were typed by hand.
// To add a format, see format_table.h.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "laptime/model/run.h"

namespace laptime {

struct TableOptions {
  /// Decides a number such as 1,148, if no other number shows which mark is the decimal one.
  std::optional<char> decimal_mark;
  /// Rows, or entries of JSON, that differ only in their figures stay apart, as in a history.
  bool keeps_repeats = false;
};

/// Tells whether a file that begins with `head` holds a benchmark's results. Console output may
/// stand anywhere in it.
bool is_result_file(std::string_view head);
/// Throws if the text holds no result. Errors do not begin with the file's name.
std::vector<Run> read_result_file(const std::string& text, Warnings& warnings,
                                  const TableOptions& options = {});
/// For a benchmark's output that laptime cannot read, says what it is and which file to give.
std::optional<std::string> why_not_read(std::string_view head);

/// Tells whether the text begins with a header and a row of figures.
bool is_table(std::string_view head);
/// Returns a result for each row of a table that is in no benchmark's own format.
std::vector<Run> read_table(const std::string& text, const TableOptions& options,
                            Warnings& warnings);

/// Tells whether the text begins with a JSON object or list, and not with "[rank0]" or the like.
bool begins_as_json(std::string_view head);
/// Tells whether the text is the output of nccl-tests or rccl-tests.
bool is_nccl_tests(std::string_view head);
/// Returns a result for each row in the JSON that `laptime bench` saves.
std::vector<Run> read_bench_run(const Value& document);

/// Returns a result's name without the "line 12" or "entry 2" that it got for want of a better one.
std::string name_without_place(const Run& result);

}  // namespace laptime
