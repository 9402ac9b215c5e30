// Reads RL-Kernel's reports, in JSON and in CSV.
#include "laptime/base/json.h"
#include "laptime/readers/results/format_table.h"
#include "laptime/readers/results/lookups.h"
#include "laptime/readers/results/operator_rows.h"

namespace laptime {
namespace {

std::vector<Run> read_rl_kernel_json(const Value& document) {
  std::vector<Run> results;
  for (const Value& row : items_of(at(document, "metrics"))) {
    if (at(row, "benchmark_name").is_null()) continue;
    // The CSV's column "gpu_name" is the member "name" of this.
    const Value& gpu = first_present({at(row, "gpu_target"), at(document, "gpu_target")});
    const auto text = [&](const std::string& key) {
      if (key.starts_with("gpu_")) return text_of(at(gpu, key.substr(4)));
      return text_of(at(row, key));
    };
    const auto number = [&](const std::string& key) { return at(row, key).number(); };
    results.push_back(operator_result({text, number}));
  }
  return merge_repeats(std::move(results));
}

bool is_rl_kernel_csv(std::string_view opening) {
  return is_operator_csv(opening, {"benchmark_name", "gpu_backend"});
}

std::vector<Run> read_rl_kernel_csv(std::string_view text, const TableOptions& options,
                                    Warnings& warnings) {
  const Grid grid(text, options, warnings);
  std::vector<Run> results;
  for (const NamedRow& row : named_rows(grid)) results.push_back(operator_result(row));
  return merge_repeats(std::move(results));
}

}  // namespace

ResultFormat rl_kernel_format() {
  return {
      .opening_pattern = R"("gpu_target"\s*:)",
      .read_json = read_rl_kernel_json,
      .is_whole_file = is_rl_kernel_csv,
      .read_whole_file = read_rl_kernel_csv,
  };
}

}  // namespace laptime
