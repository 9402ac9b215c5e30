#include "laptime/commands/compare/options.h"

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/commands/compare/report.h"

namespace laptime::cli {
namespace {

char parse_decimal_mark(const std::string& word) {
  const std::string name = lower_case(word);
  if (name == "point" || name == ".") return '.';
  if (name == "comma" || name == ",") return ',';
  throw Error("'" + word + "' is not one of point, comma");
}

}  // namespace

void ComparisonOptions::declare_for_two(std::vector<Option>& options) {
  declare_comparing(options);
  declare_reading(options);
}

void ComparisonOptions::declare_ranking(std::vector<Option>& options) {
  options.push_back({"--baseline", "RUN", "Compare with this run, in place of the first",
                     [this](auto& name) { compare_.baseline = name; }});
  options.push_back({"--price", "DEVICE=DOLLARS",
                     "The price of one device for an hour, as in h100=2.50",
                     [this](auto& text) { compare_.prices.push_back(parse_price(text)); }});
  declare_comparing(options);
}

void ComparisonOptions::declare(std::vector<Option>& options) {
  declare_ranking(options);
  declare_reading(options);
}

void ComparisonOptions::declare_comparing(std::vector<Option>& options) {
  options.insert(options.end(),
                 {{"--allow", "FIELD", "Give a ratio though this differs, since that is the point",
                   [this](auto& list) {
                     for (const std::string_view word : split(list, ',')) {
                       compare_.allow.emplace_back(trim(word));
                     }
                   }},
                  {"--set", "LABEL.FIELD=VALUE",
                   "Supply what a file lacks, as in h100.devices=8 or mi300x.replicas=2",
                   [this](auto& text) { compare_.supplied.push_back(parse_supplied(text)); }},
                  {.names = "--metric",
                   .value_name = "NAME",
                   .help = "Compare by this figure, as in time or p99_ttft",
                   .set = [this](auto& name) { compare_.metric = parse_metric(name); },
                   .choices = {kNames<Metric>.begin(),
                               kNames<Metric>.begin() + static_cast<int>(Metric::kMemory)}}});
  declare_verdict(options, compare_.verdict);
}

void ComparisonOptions::declare_reading(std::vector<Option>& options) {
  options.push_back({.names = "--decimal",
                     .value_name = "MARK",
                     .help = "point or comma, for a table whose numbers could have either",
                     .set = [this](auto& word) { tables_.decimal_mark = parse_decimal_mark(word); },
                     .choices = {"point", "comma"}});
  runs.declare(options);
}

RunOptions ComparisonOptions::reading() const {
  RunOptions values = runs.values();
  values.tables = tables_;
  values.whole = compare_.verdict.whole;
  return values;
}

Report ComparisonOptions::report(const std::vector<std::string>& paths) const {
  runs.check(paths);
  return compare_report(read_runs(paths, reading()), compare_, runs.output.view());
}

}  // namespace laptime::cli
