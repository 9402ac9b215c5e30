// What the user says of the results that are compared.
#pragma once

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

struct RankingOptions {
  std::vector<std::string> allow;
  std::vector<Supplied> supplied;
  std::vector<Price> prices;
  std::optional<std::string> baseline;
  std::optional<Metric> metric;
  double threshold = 0.03;

  [[nodiscard]] bool allows(const std::string& name, FactRole role) const;
};

// Each throws for what it cannot read.
Supplied parse_supplied(const std::string& text);
Price parse_price(const std::string& text);
Metric parse_metric(const std::string& text);
void check_allowed(const std::string& word);

/// Those that have `label` as their name or their path; failing that, those that it matches as a
/// pattern, or is a part of. Throws, naming `option`, if there are none.
std::vector<std::size_t> labelled(std::span<const Run> results, const std::string& label,
                                  const char* option);

/// Whether `text` holds `part` in any case, without cutting into a number: "A10" is not in "A100".
bool mentions(std::string_view text, std::string_view part);

}  // namespace laptime
