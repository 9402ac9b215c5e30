// Other tools' result files, and tables typed by hand.
#pragma once

#include <functional>

#include "laptime/model/run.h"

namespace laptime {

class Grid;

struct TableOptions {
  std::optional<char> decimal_mark;  ///< For a number such as 1,148, if no other shows which it is.
};

/// Whether a file that begins so is a benchmark's own. Console output may come anywhere in it.
bool is_result_file(std::string_view head);
/// Throws if it holds no result. Errors do not begin with the file's name.
std::vector<Run> read_result_file(const std::string& text, Warnings& warnings,
                                  const TableOptions& options = {});
/// For a benchmark's output that is not read: what it is, and which file of that tool to give.
std::optional<std::string> why_not_read(std::string_view head);

// The kinds of file that `is_result_file` knows.
bool begins_as_json(std::string_view head);
bool has_result_keys(std::string_view json);
bool is_nccl_tests(std::string_view head);
bool is_rl_kernel_csv(std::string_view head);

/// Whether it begins with a header and a row of figures.
bool is_table(std::string_view head);
std::vector<Run> read_table(const std::string& text, const TableOptions& options,
                            Warnings& warnings);

// Each format. Those of JSON give nothing for a document of another.
std::optional<Run> read_text_serving(const Value& document);
std::optional<Run> read_diffusion_serving(const Value& document);
std::optional<Run> read_offline(const Value& document);
std::optional<Run> read_aiperf(const Value& document);
std::vector<Run> read_guidellm(const Value& document);
std::optional<Run> read_llama_bench(const Value& document);
std::vector<Run> read_rl_kernel(const Value& document);
std::vector<Run> read_rl_kernel_csv(const Grid& grid);
std::vector<Run> read_bench_run(const Value& document);
std::vector<Run> read_bench_csv(const Grid& grid);
std::vector<Run> read_nccl_tests(std::string_view text, Warnings& warnings);

/// Whether its columns are named as the keys of vLLM's results, with no units.
bool has_serving_keys(const Grid& grid);
std::vector<Run> read_serving_table(const Grid& grid);

/// "pp512", "tg128 @ d4096": a test of llama-bench.
bool is_llama_test(std::string_view cell);

// What RL-Kernel's rows and those of `laptime bench` share. A cell that is absent is empty.
using CellOf = std::function<std::string(const std::string& key)>;
using NumberOf = std::function<std::optional<double>(const std::string& key)>;
Run operator_result(const CellOf& cell, const NumberOf& number);
void for_each_named_row(const Grid& grid,
                        const std::function<void(const CellOf&, const NumberOf&)>& take);

}  // namespace laptime
