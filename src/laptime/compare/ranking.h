// Results in groups of like work, each against its group's baseline.
#pragma once

#include "laptime/compare/compare.h"
#include "laptime/compare/options.h"

namespace laptime {

/// How many times faster than the baseline.
struct Speedup {
  double ratio = 1;
  std::optional<std::pair<double, double>> interval;  ///< 95%
  bool between_runs = false;                          ///< Otherwise it is of the noise within one.
  Verdict verdict = Verdict::kSame;
};

std::optional<Speedup> speedup_of(const Run& result, const Run& base, Metric metric,
                                  double threshold);

/// Rates are in the group's unit, and count all replicas. Times never do.
struct Contender {
  Run result;
  std::size_t group = 0;
  std::optional<double> devices;
  std::string setup;  ///< How it differs from the others in its group, beyond what its name says.
  std::optional<Speedup> speedup;
  std::optional<double> per_device;      ///< In a second.
  std::optional<double> device_seconds;  ///< For an item.
  double work = 1;                       ///< In an item, over the baseline's.
  std::optional<double> efficiency;
  std::optional<double> price;  ///< Of a device for an hour.
  std::optional<double> per_dollar;
  std::optional<double> per_joule;
  std::optional<double> speed;  ///< What one user gets: tokens, or else items, in a second.
  std::optional<bool> on_front;

  [[nodiscard]] bool extrapolated() const;
  /// Its name, which says if it was not measured.
  [[nodiscard]] std::string label() const;
};

struct RunGroup {
  std::string name;  ///< What sets it apart; empty if there is no other.
  std::vector<std::size_t> members;
  std::size_t baseline = 0;
  std::optional<Metric> metric;
  std::string item;
  std::string unit;     ///< "token", or the item.
  bool priced = false;  ///< Its front is by the dollar, and not by the device.
};

struct Ranking {
  std::vector<Contender> entries;
  std::vector<RunGroup> groups;
  std::vector<RunDifference> comparability;  ///< The gravest first.
  std::size_t baseline = 0;                  ///< The first that --baseline names.
  double threshold = 0;
  Warnings warnings;

  /// The members that have the group's metric.
  [[nodiscard]] std::vector<const Contender*> measured(const RunGroup& group) const;
};

/// Throws if an option names no result.
Ranking rank_results(std::vector<Run> results, const RankingOptions& options);

// Its steps, in order.
/// Names, what the user supplied, counts of devices, and replicas.
void prepare_results(std::vector<Run>& results, const RankingOptions& options);
/// Where tools define a figure differently, gives all results the same definition.
void put_on_one_footing(std::vector<Run>& results);
/// Marks the results of one group that seem to have done less than the others.
void find_suspects(const std::vector<Run*>& group, const RankingOptions& options);
void group_entries(Ranking& ranking, const RankingOptions& options);
void note_comparability(Ranking& ranking, const RankingOptions& options);

/// A result's figures that cannot all be true, and what else casts doubt on it.
std::vector<Difference> doubts_about(const Run& result);

/// The field as it reads in a list of others: "fp8", "batch 8".
std::string field_text(const std::string& name, const Fact& field);
/// Whether two results are known to differ in a field that both have.
bool differ_in(const std::string& name, const Run& a, const Run& b);

}  // namespace laptime
