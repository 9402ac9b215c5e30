// One measured configuration, whichever file it came from.
#pragma once

#include <memory>

#include "laptime/model/difference.h"
#include "laptime/model/facts.h"
#include "laptime/model/record/record.h"

namespace laptime {

namespace bench {
struct BenchRun;
}

/// Times are in seconds. Rates are of all devices together, unless they say otherwise.
enum class Metric : std::uint8_t {
  kTime,
  kMedianTime,
  kP95Time,
  kP99Time,
  kTtft,
  kMedianTtft,
  kP99Ttft,
  kTpot,
  kMedianTpot,
  kP99Tpot,
  kItl,
  kTokens,
  kTotalTokens,
  kDeviceTokens,
  kItems,
  kGoodput,
  kTflops,
  kBandwidth,
  kMemory,
  kPower
};

template <>
inline constexpr std::array kNames<Metric>{"time",
                                           "median_time",
                                           "p95_time",
                                           "p99_time",
                                           "ttft",
                                           "median_ttft",
                                           "p99_ttft",
                                           "tpot",
                                           "median_tpot",
                                           "p99_tpot",
                                           "itl",
                                           "tokens_per_second",
                                           "total_tokens_per_second",
                                           "device_tokens_per_second",
                                           "items_per_second",
                                           "goodput",
                                           "device_tflops",
                                           "bandwidth_gbps",
                                           "peak_bytes",
                                           "power_w"};

constexpr bool is_time(Metric metric) {
  return metric <= Metric::kItl;
}

constexpr bool is_rate(Metric metric) {
  return metric >= Metric::kTokens && metric <= Metric::kBandwidth;
}

/// A run that loses a greater share of its requests is no valid run.
constexpr double kMostFailedRequests = 0.05;

struct Figure {
  double value = 0;
  double rounding = 0;          ///< How far off it may be for having few digits.
  std::optional<double> error;  ///< The standard error of the mean,
  double count = 1;             ///< of so many samples.
};

/// A mean and its error. There must be a sample.
Figure figure_of(std::span<const double> samples);

struct NamedFigure {
  std::string name;
  Figure figure;
};

struct Run {
  std::string name;    ///< Among those of its source; empty if that has no others.
  std::string source;  ///< A path.
  std::string format;
  RunStatus status = RunStatus::kPass;
  std::string reason;
  Facts facts;
  std::map<Metric, Figure> figures;
  std::map<Metric, double> deviations;  ///< Of single requests, where a result gives them.
  std::optional<double> traced_step;    ///< If its time is from a log that has a trace beside it.
  std::optional<Metric> headline;
  std::string item = "run";         ///< What a time is the time of.
  std::vector<NamedFigure> stages;  ///< None is inside another.
  std::vector<NamedFigure> others;
  std::size_t runs = 1;  ///< With several, errors are between them.
  double replicas = 1;
  std::optional<double> completed;
  std::optional<double> failed;
  std::optional<double> duration;
  std::optional<bool> warmed_up;
  bool serves = false;          ///< It is a server under load.
  bool knows_settings = false;  ///< A setting that it lacks was unset, and is not unknown.
  std::string sweep;
  std::shared_ptr<const bench::BenchRun>
      bench;                       ///< The run of `laptime bench` that it is a row of.
  std::vector<Difference> doubts;  ///< Each message follows the result's name.
  /// `laptime load` counts the wait for a slot. These are its latencies as other benchmarks count
  /// them, from the moment of sending.
  std::map<Metric, Figure> from_sending;
  std::optional<double> text_share;    ///< The tokens in its replies' text, over those it counts.
  std::optional<double> cached_share;  ///< Of its prompts' tokens, from the server's cache.
  bool is_summary = false;  ///< It is printed with few digits, and may be in another file too.
  bool suspect = false;  ///< Beside others, it seems not to have done its work. It gets no ratio.

  [[nodiscard]] bool passed() const { return status == RunStatus::kPass; }
  /// It passed, is not suspect, and at most 5% of its requests failed.
  [[nodiscard]] bool valid() const;
  [[nodiscard]] std::optional<double> value(Metric metric) const;
  /// Tools write 0 for what they did not measure, so only a positive number is set.
  void set(Metric metric, std::optional<double> number, double scale = 1);
  [[nodiscard]] std::string text(const std::string& field) const;
  [[nodiscard]] std::optional<double> number(const std::string& field) const;
};

/// Results of one name and the same fields become one, with the mean of their figures. Those that
/// did not pass are left out of it, and noted.
std::vector<Run> merge_repeats(std::vector<Run> results);

/// A tool may leave one run in two forms, as JSON and as CSV or console output. The summary is
/// left out, and what it alone says goes to the other.
void merge_summaries(std::vector<Run>& results, Warnings& warnings);

}  // namespace laptime
