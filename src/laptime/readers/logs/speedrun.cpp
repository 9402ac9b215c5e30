// Reads the lines of the nanoGPT speedruns:
//   step:12/5100 train_loss:6.8712 train_time:221ms step_avg:110.50ms
// The time is a running total that leaves out validation.
#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/readers/logs/clock.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"

namespace laptime::logs {
namespace {

double seconds_in_unit(std::string_view unit) {
  if (unit == "ms") return 1e-3;
  if (unit == "s") return 1;
  return 60;
}

/// The running totals that one kind of line showed.
struct RunningTotals {
  std::vector<ClockReading> readings;
  double tick = 0;  ///< The coarsest digit that any total was rounded to, in seconds.

  void add(const ClockReading& reading, double last_digit) {
    readings.push_back(reading);
    if (reading.step.number > 0) tick = std::max(tick, last_digit);
  }
};

class SpeedrunFormat final : public LineFormat {
 public:
  SpeedrunFormat() : LineFormat("nanogpt-speedrun") {}

  void read(const LogLine& line) override {
    static const RE2 pattern(
        R"((?:^|[\s\]]|\bstep:)((\d+)/\d+ .*\btrain_time: ?)([\d.]+)(ms|s|m)\b)", RE2::Latin1);
    if (!contains(line.text, "train_time:")) return;
    std::string fields;
    double stated_number = 0;
    std::string total;
    std::string unit;
    if (!RE2::PartialMatch(line.text, pattern, &fields, &stated_number, &total, &unit)) return;
    const double scale = seconds_in_unit(unit);
    const auto number = as_step_number(stated_number);
    const auto seconds = as_amount(parse_number<double>(total), scale);
    const bool unit_may_be_cut = line.unterminated && line.text.ends_with(total + "m");  // of "ms"
    if (!number || !seconds || unit_may_be_cut) {
      note_damaged_line(line);
      return;
    }
    RankTotals& totals = totals_by_rank_[rank_in(line.text.substr(0, line.text.find(fields)))];
    const ClockReading reading{{.number = *number, .loss = number_after(fields, "train_loss:")},
                               *seconds};
    const double last_digit = last_digit_of(total) * scale;
    const bool is_validation = contains(fields, "val_loss");
    if (is_validation) totals.validation.add(reading, last_digit);
    // The validation before the first step gives the time at which that step began.
    if (!is_validation || *number == 0) totals.training.add(reading, last_digit);
    count_step();
  }

 private:
  struct RankTotals {
    RunningTotals training;
    RunningTotals validation;  ///< Some scripts print nothing else.

    RunningTotals& with_most_readings() {
      if (validation.readings.size() > training.readings.size()) return validation;
      return training;
    }
  };

  void finalize() override {
    for (auto& [rank, totals] : totals_by_rank_) {
      RunningTotals& chosen = totals.with_most_readings();
      add_clocked_steps(std::move(chosen.readings), chosen.tick, rank, log());
    }
    // The total is read without waiting for the GPU, so the first step shows only its launch.
    for (auto& [rank, steps] : log().ranks) {
      for (LoggedStep& step : steps) {
        if (step.number == 1) step.use = LogUse::kWarmup;
      }
    }
  }

  std::map<int, RankTotals> totals_by_rank_;
};

}  // namespace

std::unique_ptr<LineFormat> speedrun_format() {
  return std::make_unique<SpeedrunFormat>();
}

}  // namespace laptime::logs
