// Finds the commits and the settings that make a command slow, by running it.
#pragma once

#include "laptime/base/io/temporary.h"
#include "laptime/measure/bisect/commit_search.h"
#include "laptime/measure/bisect/sides.h"
#include "laptime/measure/bisect/workspace.h"

namespace laptime {

enum class BisectMetric : std::uint8_t { kStep, kWall };

template <>
inline constexpr std::array kNames<BisectMetric>{"step", "wall"};

struct BisectOptions {
  RunSpec common;
  std::vector<Try> tries;
  std::optional<BisectMetric> metric;  ///< By default steps, if the command has any.
  SearchLimits limits;
  int max_runs = 300;
  WorkspaceOptions workspace;
  std::optional<std::string> keep;  ///< A folder for the records, which are otherwise removed.
};

/// A configuration that was measured.
struct Trial {
  std::string label;
  std::vector<std::string> settings;  ///< Beyond the good side's.
  std::vector<Nanos> times;
  std::optional<Nanos> level;
  std::string failure;
};

struct TryResult {
  std::string setting;
  std::optional<Nanos> level;
  std::optional<Verdict> contrast;  ///< Against the bad side, if it ran.
};

/// Two records that were traced, to find the cause of a slowdown.
struct TracedPair {
  RunRecord fast;
  RunRecord slow;
  /// The step of each over the whole search, if that timed steps.
  std::optional<std::array<Nanos, 2>> steps;
};

struct CommitFinding : TimedChange {
  std::optional<Nanos> before_level;
  std::optional<Nanos> after_level;  ///< Unknown if it hung.
  std::optional<TracedPair> traced;

  [[nodiscard]] bool is_culprit() const { return size > 0 && candidates.size() == 1; }
};

struct Bisection {
  BisectMetric metric = BisectMetric::kWall;
  std::vector<std::string> suspects;
  std::optional<Verdict> contrast;  ///< Of bad against good, if they differ in any setting.
  std::optional<Nanos> good;
  std::optional<Nanos> bad;
  std::optional<Nanos> with_culprits;
  std::optional<double> noise;
  std::vector<std::string> culprits;
  bool confirmed = true;
  std::vector<std::vector<std::string>> others;
  std::vector<std::string> fixes;  ///< Tried settings that make the bad side faster.
  std::vector<TryResult> tries;
  std::vector<Trial> trials;
  int runs = 0;
  int resumed_runs = 0;          ///< Those of `runs` that were made before a kill.
  bool has_revisions = false;    ///< The code is among the suspects.
  bool is_of_revisions = false;  ///< The user named both sides so.
  bool blames_code = false;
  std::vector<CommitFinding> commits;
  /// Without the culprits, and with them; if a setting is among them.
  std::optional<TracedPair> traced;
  Secrets secrets;  ///< Those of the sides, which a commit may hold too.
  Warnings warnings;
};

/// Holds the folders that a search runs in, which its result refers to.
class Bisect {
 public:
  /// Throws if the sides have revisions that cannot be run here.
  Bisect(BisectSide good, BisectSide bad, BisectOptions options, Warnings& warnings);

  /// Throws if either side does not run.
  Bisection run(Runner& runner);

  /// Returns null unless the search is of revisions.
  [[nodiscard]] const Repository* checkout() const;

 private:
  BisectSide good_;
  BisectSide bad_;
  BisectOptions options_;
  std::optional<Workspace> workspace_;
  std::optional<TemporaryFolder> temporary_;
  std::string folder_;
};

}  // namespace laptime
