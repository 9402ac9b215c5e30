// Reads NeMo AutoModel's lines:
//   step 9 | epoch 0 | loss 0.69 | grad_norm 1.2 | mem 24.90 GiB | tps 11278.56(1409.82/gpu)
// They have no step time, and batches vary in size, so the time comes from the logger's timestamps.
#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/readers/logs/clock.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"

namespace laptime::logs {
namespace {

class AutoModelFormat final : public LineFormat {
 public:
  AutoModelFormat() : LineFormat("nemo-automodel") {}

  void read(const LogLine& line) override {
    static const RE2 opening(R"(^(.*?)\bstep (\d+) \| epoch \d+ \|)", RE2::Latin1);
    static const RE2 rate(R"(\| tps (?:[\d.]+ ?\()?([\d.]+)/gpu)", RE2::Latin1);
    const std::string_view text = line.text;
    if (!contains(text, " | epoch ") || !contains(text, "| grad_norm ")) return;
    std::string prefix;
    double stated_number = 0;
    if (!RE2::PartialMatch(text, opening, &prefix, &stated_number)) return;
    const auto number = as_step_number(stated_number);
    if (!number) {
      note_damaged_line(line);
      return;
    }
    LoggedStep step{.number = *number,
                    .loss = number_after(text, "| loss "),
                    .peak_bytes = as_amount(number_after(text, "| mem "), kGibUnit)};
    if (double tokens = 0; RE2::PartialMatch(text, rate, &tokens)) {
      step.tokens_per_second = as_amount(tokens);
    }
    const int rank = rank_in(prefix);
    if (const std::optional<Timestamp> timestamp = last_timestamp(prefix)) {
      if (!timestamp->has_fraction) tick_seconds_ = 1;
      readings_by_rank_[rank].push_back({std::move(step), timestamp->seconds});
      count_step();
    } else if (step.tokens_per_second) {
      add_step(rank, std::move(step));
    }
  }

 private:
  void finalize() override {
    for (auto& [rank, readings] : readings_by_rank_) {
      add_clocked_steps(std::move(readings), tick_seconds_, rank, log());
    }
  }

  std::map<int, std::vector<ClockReading>> readings_by_rank_;
  double tick_seconds_ = 1e-3;  // Python's logger writes milliseconds
};

}  // namespace

std::unique_ptr<LineFormat> automodel_format() {
  return std::make_unique<AutoModelFormat>();
}

}  // namespace laptime::logs
