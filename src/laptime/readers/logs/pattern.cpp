// Reads any log, by the regular expression of `--pattern`. The names of its capture groups say
// which figure each holds, and exactly one of them gives the time.
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "laptime/base/error.h"
#include "laptime/base/text.h"
#include "laptime/readers/logs/clock.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"
#include "laptime/readers/logs/other_runs.h"

namespace laptime::logs {
namespace {

constexpr std::array kFigureCaptures{"rate", "step", "rank", "loss", "tflops", "tokens"};

// The times of steps go up and down, whereas a running total falls only where it is reset. Times
// are taken for a total if they rise too often for chance,
constexpr std::size_t kMinRises = 7;
constexpr std::size_t kMinRisesPerFall = 20;
// and grow by a greater factor than any drift would give.
constexpr double kMinGrowthOfTotal = 4;

/// The capture group that holds a time.
struct TimeCapture {
  std::string name;
  double seconds_in_unit = 1;
  bool is_total = false;  ///< It is a running total, and not the time of one step.
};

/// Understands "seconds", "ms", "us" and "ns", each with or without "total_" before it.
std::optional<TimeCapture> time_capture_named(const std::string& name) {
  static const std::map<std::string_view, Nanos> units{
      {"seconds", 1s}, {"ms", 1ms}, {"us", 1us}, {"ns", 1ns}};
  std::string_view unit = name;
  const bool is_total = consume(unit, "total_");
  if (!units.contains(unit)) return std::nullopt;
  return TimeCapture{name, to_double(units.at(unit)) / 1e9, is_total};
}

/// Rewrites "(?<name>", as other languages write a named group, to Python's "(?P<name>".
std::string with_python_groups(std::string pattern) {
  static const RE2 group(R"((^|[^\\])\(\?<([A-Za-z_]))");
  RE2::GlobalReplace(&pattern, group, R"(\1(?P<\2)");
  return pattern;
}

bool is_running_total(const std::vector<ClockReading>& readings) {
  std::size_t rises = 0;
  std::size_t falls = 0;
  for (std::size_t i = 1; i < readings.size(); ++i) {
    if (readings[i].seconds > readings[i - 1].seconds) ++rises;
    if (readings[i].seconds < readings[i - 1].seconds) ++falls;
  }
  const bool mostly_rises = 2 * rises >= readings.size();
  if (!mostly_rises || rises < kMinRises || rises < kMinRisesPerFall * falls) return false;
  const double lowest = std::ranges::min(readings, {}, &ClockReading::seconds).seconds;
  return readings.back().seconds > kMinGrowthOfTotal * lowest;
}

class PatternFormat final : public LineFormat {
 public:
  explicit PatternFormat(const std::string& pattern)
      : LineFormat("pattern"), pattern_(with_python_groups(pattern), RE2::Quiet) {
    if (!pattern_.ok()) throw Error("is no regular expression (RE2 syntax): " + pattern_.error());
    const int group_count = pattern_.NumberOfCapturingGroups();
    captures_.resize(static_cast<std::size_t>(group_count) + 1);
    group_indices_ = pattern_.NamedCapturingGroups();
    if (group_indices_.empty() && group_count == 1) group_indices_["seconds"] = 1;
    find_time_capture();
  }

  void read(const LogLine& line) override {
    const re2::StringPiece text(line.text.data(), line.text.size());
    if (!pattern_.Match(text, 0, text.size(), RE2::UNANCHORED, captures_.data(),
                        static_cast<int>(captures_.size()))) {
      return;
    }
    const std::optional<double> seconds = captured_seconds();
    LoggedStep step{.duration = as_duration(seconds, 1s),
                    .tflops = as_amount(captured_number("tflops")),
                    .tokens_per_second = as_amount(captured_number("tokens")),
                    .loss = captured_number("loss")};
    if (const double rate = captured_number("rate").value_or(0); rate > 0) {
      step.duration = as_duration(1 / rate, 1s);
    }
    const auto number = as_step_number(captured_number("step"));
    // A total may be longer than any step.
    const bool has_time = step.duration || (time_.is_total && seconds);
    if (!has_time || (group_indices_.contains("step") && !number)) {
      note_damaged_line(line);
      return;
    }
    std::vector<ClockReading>& readings = readings_by_rank_[rank_of(line, number.has_value())];
    step.number = number.value_or(std::ssize(readings));
    readings.push_back({std::move(step), seconds.value_or(0)});
    finest_digit_ = std::min(finest_digit_, last_digit_of(captured_text(time_.name)));
    count_step();
  }

 private:
  /// Throws unless each group has a known name, and exactly one gives the time.
  void find_time_capture() {
    std::size_t time_count = group_indices_.count("rate");
    for (const auto& [name, index] : group_indices_) {
      if (const std::optional<TimeCapture> time = time_capture_named(name)) {
        time_ = *time;
        ++time_count;
      } else if (std::ranges::count(kFigureCaptures, name) == 0) {
        throw Error(
            "has a group '" + name +
            "'; the names are seconds, ms, us, ns or rate (steps per second) for the time, "
            "or total_seconds, total_ms and so on for a running total; and step, rank, loss, "
            "tflops and tokens");
      }
    }
    if (time_count == 1) return;
    throw Error(
        "needs one group for the time, named seconds, ms, us, ns or rate (steps per second), "
        R"(as in 'step (?P<step>\d+) took (?P<ms>[\d.]+)')");
  }

  /// Returns the rank that the pattern captured, or else the one in the text before its match.
  int rank_of(const LogLine& line, bool has_step_number) {
    const std::string_view prefix =
        line.text.substr(0, static_cast<std::size_t>(captures_[0].data() - line.text.data()));
    int rank = 0;
    // Without step numbers, a prefix that only looks like a rank could not be found out later.
    if (has_step_number || contains(prefix, "rank")) rank = rank_in(prefix);
    return as_rank(captured_number("rank")).value_or(rank);
  }

  void finalize() override {
    for (auto& [rank, readings] : readings_by_rank_) {
      bool is_total = time_.is_total;
      if (!is_total && is_running_total(readings)) {
        is_total = true;
        add_new_warnings(
            log().warnings,
            {{"running-total", "its times only rise, so they are taken for a running total"}});
      }
      if (is_total) {
        add_clocked_steps(std::move(readings), finest_digit_ * time_.seconds_in_unit, rank, log());
      } else {
        for (ClockReading& reading : readings) log().ranks[rank].push_back(std::move(reading.step));
      }
    }
  }

  void drop_other_runs(int last_rank) override {
    drop_ranks_of_other_runs(log(), last_rank, LoggedTimes::kMaybePartsOfSteps);
  }

  /// Returns what a group captured in the last line. It is empty if there is no such group.
  [[nodiscard]] std::string_view captured_text(const std::string& name) const {
    const auto group = group_indices_.find(name);
    if (group == group_indices_.end()) return {};
    const re2::StringPiece text = captures_[static_cast<std::size_t>(group->second)];
    return trim({text.data(), text.size()});
  }

  /// Returns nothing unless the group captured one number, with at most a full stop or a comma
  /// after it.
  [[nodiscard]] std::optional<double> captured_number(const std::string& name) const {
    std::string_view text = captured_text(name);
    if (text.empty()) return std::nullopt;
    // "0,125" has a decimal comma, and is not 125.
    const Commas commas = text.starts_with('0') ? Commas::kEndNumbers : Commas::kGroupThousands;
    const std::optional<double> number = take_number(text, commas);
    if (!text.empty() && text != "." && text != ",") return std::nullopt;
    return number;
  }

  /// A group for seconds may also capture a time such as "1:02:03".
  [[nodiscard]] std::optional<double> captured_seconds() const {
    const auto seconds = as_amount(captured_number(time_.name), time_.seconds_in_unit);
    if (!seconds && time_.seconds_in_unit == 1) return parse_elapsed(captured_text(time_.name));
    return seconds;
  }

  RE2 pattern_;
  std::map<std::string, int> group_indices_;
  std::vector<re2::StringPiece> captures_;  // of the last line; the first is the whole match
  TimeCapture time_;                        // has no name if the pattern captures a rate
  double finest_digit_ = 1;                 // of any time, in the unit of its group
  std::map<int, std::vector<ClockReading>> readings_by_rank_;
};

}  // namespace

std::unique_ptr<LineFormat> pattern_format(const std::string& pattern) {
  return std::make_unique<PatternFormat>(pattern);
}

}  // namespace laptime::logs
