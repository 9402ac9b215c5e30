// Reads the results of `laptime bench`, in JSON and in CSV.
#include "laptime/base/json.h"
#include "laptime/model/bench/stored.h"
#include "laptime/readers/results/format_table.h"
#include "laptime/readers/results/operator_rows.h"

namespace laptime {
namespace {

/// Returns a result for each row. They share the bench run, which `compare` shows as a whole.
std::vector<Run> results_of_run(bench::BenchRun whole) {
  const auto run = std::make_shared<const bench::BenchRun>(std::move(whole));
  std::vector<Run> results;
  for (const bench::BenchRow& row : run->rows) {
    const Value data = bench::row_data(row, *run);
    const auto text = [&](const std::string& key) { return text_of(at(data, key)); };
    const auto number = [&](const std::string& key) { return at(data, key).number(); };
    Run result = operator_result({text, number});
    for (const auto& [axis, value] : row.point.values) {
      set_fact(result.facts, axis, text_of(value));
    }
    result.format = "laptime-bench";
    result.bench = run;
    result.bench_row = &row;
    results.push_back(std::move(result));
  }
  return results;
}

bool is_bench_csv(std::string_view opening) {
  return is_operator_csv(opening, {"laptime_bench"});
}

std::vector<Run> read_bench_csv(std::string_view text, const TableOptions& options,
                                Warnings& warnings) {
  const Grid grid(text, options, warnings);
  std::vector<bench::BenchRun> runs;
  for (const NamedRow& row : named_rows(grid)) bench::add_row(runs, {row.text, row.number});
  std::vector<Run> results;
  for (bench::BenchRun& run : runs) {
    std::ranges::move(results_of_run(std::move(run)), std::back_inserter(results));
  }
  return results;
}

}  // namespace

std::vector<Run> read_bench_run(const Value& document) {
  return results_of_run(bench::bench_run_from(document));
}

/// There is no `read_json`, since read_result_file() gives a whole document to read_bench_run().
ResultFormat bench_format() {
  return {
      .opening_pattern = R"re("(laptime_bench|ceilings|cold_ns|deterministic_ns)"\s*:)re",
      .is_whole_file = is_bench_csv,
      .read_whole_file = read_bench_csv,
  };
}

}  // namespace laptime
