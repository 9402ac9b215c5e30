// A Run: one measured configuration, whichever file it came from.
//
// Every PATH becomes Runs: traces, logs, run records, benchmarks' results and rows of tables. A Run
// has facts (what was run, and on what), figures (how it went) and, if it was logged or traced, the
// steps and the job behind those figures.
#pragma once

#include <memory>
#include <span>

#include "laptime/model/difference.h"
#include "laptime/model/facts.h"
#include "laptime/model/record/record.h"

namespace laptime {

struct Job;
struct RecordedResults;
struct Repeats;
struct ServedLoad;
struct StepStatistics;

namespace bench {
struct BenchRow;
struct BenchRun;
}  // namespace bench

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

/// A run that loses a greater share of its requests is not valid: its latencies are of the easy
/// ones.
constexpr double kMaxFailedShare = 0.05;

struct Figure {
  double value = 0;
  double rounding = 0;          ///< How far off it may be for having few digits.
  std::optional<double> error;  ///< The standard error, if the value is a mean.
  double count = 1;             ///< The samples in that mean.
};

/// Returns the mean of `samples`, of which there must be one, and its error.
Figure figure_of(std::span<const double> samples);

struct NamedFigure {
  std::string name;
  Figure figure;
};

/// What a run's time is taken from, the best evidence first.
enum class Basis : std::uint8_t {
  kResult,   ///< A benchmark's own figures, or a row of a table.
  kLog,      ///< Logged steps. A log has all of them, mostly without the profiler.
  kTrace,    ///< Traced steps.
  kLatency,  ///< The mean latency over all the loads in a record.
  kWall,     ///< The wall time of a record's command.
};

template <>
inline constexpr std::array kNames<Basis>{"result", "log", "trace", "latency", "wall"};

struct Run {
  std::string name;    ///< Among those of its source; empty if that has no others.
  std::string source;  ///< A path.
  std::string format;
  RunStatus status = RunStatus::kPass;
  std::string reason;  ///< Why it did not pass.
  Facts facts;
  std::map<Metric, Figure> figures;
  std::map<Metric, double> deviations;  ///< Of single requests, where a result gives them.
  std::optional<Metric> headline;       ///< The figure that it is ranked by, by default.
  std::string item = "run";             ///< What a time is the time of.
  std::vector<NamedFigure> stages;      ///< None is inside another.
  std::vector<NamedFigure> others;      ///< Figures that are no Metric.
  std::size_t runs = 1;                 ///< Its repeats. With several, errors are between them.
  /// The error of its time is that between processes, as a history has shown it.
  bool has_learned_noise = false;
  double replicas = 1;
  std::optional<double> completed;  ///< Requests, summed over its repeats.
  std::optional<double> failed;
  std::optional<double> duration;  ///< In seconds, summed likewise.
  std::optional<bool> warmed_up;
  bool serves = false;             ///< It is a server under load.
  bool knows_settings = false;     ///< A setting that it lacks was unset, and is not unknown.
  std::string sweep;               ///< The folder of the sweep that it is a point of.
  std::vector<Difference> doubts;  ///< Each message follows the run's name.
  /// `laptime load` counts the wait for a slot. These are its latencies as other benchmarks count
  /// them, from the moment of sending.
  std::map<Metric, Figure> from_sending;
  std::optional<double> text_share;    ///< The tokens in its replies' text, over those it counts.
  std::optional<double> cached_share;  ///< Of its prompts' tokens, from the server's cache.
  bool is_summary = false;  ///< It is printed with few digits, and may be in another file too.
  /// Beside others, it seems not to have done its work. It gets no speed-up.
  bool suspect = false;

  // What stands behind the figures. Each is null where there is no such thing.
  Basis basis = Basis::kResult;
  std::shared_ptr<const StepStatistics> steps;  ///< For every basis but kResult.
  std::shared_ptr<const Job> job;               ///< If it was traced, whatever its basis.
  /// If `laptime load` measured it. Of repeats, the requests are the first one's.
  std::shared_ptr<const ServedLoad> load;
  std::shared_ptr<const Repeats> records;
  std::shared_ptr<const RecordedResults> recorded_results;  ///< Wherever there are `records`.
  /// The run of `laptime bench` that it is a row of.
  std::shared_ptr<const bench::BenchRun> bench;
  const bench::BenchRow* bench_row = nullptr;  ///< Into `bench`.
  /// Some runs, such as records, can be timed in several ways. This holds it once for each, its own
  /// basis included.
  std::vector<Run> alternatives;
  /// If its log counts steps that came after a trace: the run as timed without those.
  std::shared_ptr<const Run> before_trace;

  [[nodiscard]] bool passed() const { return status == RunStatus::kPass; }
  /// Whether it is a bare trace or log, and no record or result.
  [[nodiscard]] bool is_trace_or_log() const { return steps && !records; }
  /// Whether it passed, is not suspect, and lost few enough of its requests.
  [[nodiscard]] bool valid() const;
  [[nodiscard]] std::optional<double> value(Metric metric) const;
  /// Tools write 0 for what they did not measure, so only a positive number is set.
  void set(Metric metric, std::optional<double> number, double scale = 1);
  /// Returns the value of a fact; it is empty if unknown.
  [[nodiscard]] std::string text(const std::string& fact) const;
  /// Returns the value of a fact, if that is a number above 0.
  [[nodiscard]] std::optional<double> number(const std::string& fact) const;
  /// Returns the amount behind a fact, which is not rounded as its text is.
  [[nodiscard]] std::optional<double> amount(const std::string& fact) const;
  /// Returns this run or one of its alternatives; null if it cannot be timed in that way.
  [[nodiscard]] const Run* timed_by(Basis wanted) const;
};

/// The benchmarks' results that a recorded command wrote, without the facts of its records.
struct RecordedResults {
  std::vector<Run> means;  ///< Over the repeats that passed.
  /// The path of each of those repeats, and how many results it has.
  std::vector<std::pair<std::string, std::size_t>> counts;
};

/// Returns the first that passed, with the mean of the figures of all that did. There must be one
/// run.
Run mean_run(std::vector<Run> repeats);

/// Runs of one name and the same facts become one, with the mean of their figures. Those that did
/// not pass are left out of the mean, and noted.
std::vector<Run> merge_repeats(std::vector<Run> runs);

/// A tool may leave one run in two forms, as JSON and as CSV or console output. The summary is
/// left out, and what it alone says goes to the other.
void merge_summaries(std::vector<Run>& runs, Warnings& warnings);

}  // namespace laptime
