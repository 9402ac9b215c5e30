// The results of `laptime bench`, in JSON and in CSV.
#include "laptime/bench/stored.h"
#include "laptime/report/json_value.h"
#include "laptime/results/formats.h"

namespace laptime {
namespace {

/// With the fields of RL-Kernel's rows, so that the two can be ranked together.
std::vector<Result> results_of_run(bench::BenchRun whole) {
  const auto run = std::make_shared<const bench::BenchRun>(std::move(whole));
  std::vector<Result> results;
  for (const bench::BenchRow& row : run->rows) {
    const Value data = bench::row_data(row, *run);
    Result result = operator_result([&](const std::string& key) { return text_of(at(data, key)); },
                                    [&](const std::string& key) { return at(data, key).number(); });
    for (const auto& [axis, value] : row.point.values) {
      set_field(result.fields, axis, text_of(value));
    }
    result.format = "laptime-bench";
    result.bench = run;
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace

std::vector<Result> read_bench_run(const Value& document) {
  return results_of_run(bench::run_from(document));
}

std::vector<Result> read_bench_csv(const Grid& grid) {
  std::vector<bench::BenchRun> runs;
  for_each_named_row(grid, [&](const CellOf& cell, const NumberOf& number) {
    bench::add_row(runs, {cell, number});
  });
  std::vector<Result> results;
  for (bench::BenchRun& run : runs) {
    std::ranges::move(results_of_run(std::move(run)), std::back_inserter(results));
  }
  return results;
}

}  // namespace laptime
