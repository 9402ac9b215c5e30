// The results of `laptime bench`, in JSON and in CSV.
#include "laptime/base/json.h"
#include "laptime/model/bench/stored.h"
#include "laptime/readers/results/formats.h"

namespace laptime {
namespace {

/// With the fields of RL-Kernel's rows, so that the two can be ranked together.
std::vector<Run> results_of_run(bench::BenchRun whole) {
  const auto run = std::make_shared<const bench::BenchRun>(std::move(whole));
  std::vector<Run> results;
  for (const bench::BenchRow& row : run->rows) {
    const Value data = bench::row_data(row, *run);
    Run result = operator_result([&](const std::string& key) { return text_of(at(data, key)); },
                                 [&](const std::string& key) { return at(data, key).number(); });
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

}  // namespace

std::vector<Run> read_bench_run(const Value& document) {
  return results_of_run(bench::run_from(document));
}

std::vector<Run> read_bench_csv(const Grid& grid) {
  std::vector<bench::BenchRun> runs;
  for_each_named_row(grid, [&](const CellOf& cell, const NumberOf& number) {
    bench::add_row(runs, {cell, number});
  });
  std::vector<Run> results;
  for (bench::BenchRun& run : runs) {
    std::ranges::move(results_of_run(std::move(run)), std::back_inserter(results));
  }
  return results;
}

}  // namespace laptime
