// Reads the lines of nanoGPT and its descendants, each of which has the time of its own step:
//   nanoGPT   iter 10: loss 3.1459, time 135.21ms, mfu 33.10%
//   llm.c     step 10/200 | loss 9.1 (+nanz)| lr 6e-06 | 300.5 ms | 50.1% bf16 MFU | 9 tok/s
//   nanochat  step 00010/21400 (0.05%) | loss: 7.1 | dt: 480.1ms | mfu: 50.1 | epoch: 1
#include <re2/re2.h>

#include "laptime/base/text.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"

namespace laptime::logs {
namespace {

/// Returns llm.c's or nanochat's MFU. nanoGPT's is left out, since it is a running mean and is
/// against an A100, whatever the device.
std::optional<double> stated_mfu(std::string_view text) {
  static const RE2 pattern(R"(\| (?:(?:bf16_)?mfu: )?([\d.]+)(?:% bf16 MFU)? \|)", RE2::Latin1);
  double percent = 0;
  if (!RE2::PartialMatch(text, pattern, &percent) || percent == 0) return std::nullopt;
  return as_amount(percent, kPercentUnit);
}

class NanoGptFormat final : public LineFormat {
 public:
  NanoGptFormat() : LineFormat("nanogpt") { log().resolution = 10us; }

  void read(const LogLine& line) override {
    static const RE2 step_line(
        R"(\b((?:iter|step) +(\d+)(?:/\d+)?(?: \([\d.]+%\))?(?::| \|) (?:train )?loss:? ))"
        R"(([^ ,|]+).*?(?:, time |\| dt: |\| \(?|\(took |\()([\d.]+) ?ms\b)",
        RE2::Latin1);
    static const RE2 evaluation_line(R"(\bstep (\d+): train loss \S+, val loss)", RE2::Latin1);
    if (!contains(line.text, " loss")) return;
    double stated_number = 0;
    if (RE2::PartialMatch(line.text, evaluation_line, &stated_number)) {
      last_evaluated_step_ = as_step_number(stated_number);
      return;
    }
    std::string opening;
    std::string loss;
    double milliseconds = 0;
    if (!RE2::PartialMatch(line.text, step_line, &opening, &stated_number, &loss, &milliseconds)) {
      return;
    }
    const auto number = as_step_number(stated_number);
    const auto duration = as_duration(milliseconds, 1ms);
    if (!number || !duration) {
      note_damaged_line(line);
      return;
    }
    // nanoGPT's time includes an evaluation in that step. Such steps are all logged and others are
    // not, so they would weigh too much.
    if (number == last_evaluated_step_ && *number > 0) return;
    const int rank = rank_in(line.text.substr(0, line.text.find(opening)));
    add_step(rank, {.number = *number,
                    .duration = duration,
                    .mfu = stated_mfu(line.text),
                    .loss = parse_number<double>(loss)});
  }

 private:
  std::optional<std::int64_t> last_evaluated_step_;
};

}  // namespace

std::unique_ptr<LineFormat> nanogpt_format() {
  return std::make_unique<NanoGptFormat>();
}

}  // namespace laptime::logs
