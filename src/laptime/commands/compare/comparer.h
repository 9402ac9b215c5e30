// Loads whatever `compare` is given, and compares it. A sweep ends with this too.
#pragma once

#include "laptime/commands/runs.h"
#include "laptime/compare/options.h"
#include "laptime/model/record/sweep_file.h"
#include "laptime/readers/results/formats.h"

namespace laptime::cli {

/// `options`, with what a sweep's plan says where they do not. Throws if that cannot be read.
RankingOptions with_plan(RankingOptions options, const SweepFile& plan);

class Comparer {
 public:
  explicit Comparer(const Host& host) : runs(host) {}

  void declare(std::vector<Option>& options);
  /// Without those that say how to read and write.
  void declare_ranking(std::vector<Option>& options);

  [[nodiscard]] Report report(const std::vector<std::string>& paths) const;

  [[nodiscard]] const RankingOptions& options() const { return ranking_; }

  RunLoader runs;

 private:
  struct Loaded;

  void load(const std::string& path, Loaded& loaded) const;
  [[nodiscard]] bool load_records(const Listing& inputs, Loaded& loaded) const;
  void check_wall_times(Loaded& loaded) const;
  [[nodiscard]] Report report_on_runs(Loaded loaded) const;
  [[nodiscard]] Report report_on_benches(const Loaded& loaded) const;

  VerdictOptions verdict_;
  RankingOptions ranking_;
  TableOptions tables_;
};

}  // namespace laptime::cli
