// The options of the commands that compare runs: `diff`, `compare` and `sweep`.
#pragma once

#include "laptime/commands/run_options.h"
#include "laptime/compare/options.h"

namespace laptime::cli {

class ComparisonOptions {
 public:
  explicit ComparisonOptions(const Host& host) : runs(host) {}

  /// Declares those that say how two runs are compared, and how they are read.
  void declare_for_two(std::vector<Option>& options);
  /// Declares those that say how several are ranked, and not how they are read.
  void declare_ranking(std::vector<Option>& options);
  /// Declares all.
  void declare(std::vector<Option>& options);

  [[nodiscard]] const CompareOptions& options() const { return compare_; }
  [[nodiscard]] RunOptions reading() const;

  /// Reads the paths, and returns the report of `laptime compare` on them.
  [[nodiscard]] Report report(const std::vector<std::string>& paths) const;

  RunReadingOptions runs;

 private:
  void declare_comparing(std::vector<Option>& options);
  void declare_reading(std::vector<Option>& options);

  CompareOptions compare_;
  TableOptions tables_;
};

}  // namespace laptime::cli
