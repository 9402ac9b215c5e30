// What the user says of the runs that are compared.
#pragma once

#include "laptime/analysis/verdict/verdict.h"
#include "laptime/model/record/sweep_file.h"
#include "laptime/model/run.h"

namespace laptime {

/// `--set LABEL.FIELD=VALUE`
struct Supplied {
  std::string label;
  std::string field;
  std::string value;
};

/// `--price NAME=DOLLARS`, for a device and an hour.
struct Price {
  std::string device;
  double dollars = 0;
};

struct CompareOptions {
  std::vector<std::string> allow;
  std::vector<Supplied> supplied;
  std::vector<Price> prices;
  std::optional<std::string> baseline;
  std::optional<Metric> metric;
  VerdictOptions verdict;

  /// Whether --allow names this fact, or its role.
  [[nodiscard]] bool allows(const std::string& name, FactRole role) const;
};

/// Returns `options`, with what a sweep's plan says where they do not. Throws if that cannot be
/// read.
CompareOptions with_plan(CompareOptions options, const SweepFile& plan);

// Each throws for what it cannot read.
Supplied parse_supplied(const std::string& text);
Price parse_price(const std::string& text);
Metric parse_metric(const std::string& text);
void check_allowed(const std::string& word);

/// Returns the positions of the runs that have `label` as their name or their path; failing that,
/// those that it matches as a pattern, or is a part of. Throws, naming `option`, if there are none.
std::vector<std::size_t> labelled(std::span<const Run> runs, const std::string& label,
                                  const char* option);

/// Whether `text` holds `part` in any case, without cutting into a number: "A10" is not in "A100".
bool mentions(std::string_view text, std::string_view part);

}  // namespace laptime
