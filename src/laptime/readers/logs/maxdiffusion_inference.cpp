// Reads the lines of MaxDiffusion's inference scripts, in which each generation is a step:
//   compile_time: 41.2
//   generation_time: 3.85
#include "laptime/base/text.h"
#include "laptime/readers/logs/format_table.h"
#include "laptime/readers/logs/numbers.h"

namespace laptime::logs {
namespace {

class MaxDiffusionInferenceFormat final : public LineFormat {
 public:
  MaxDiffusionInferenceFormat() : LineFormat("maxdiffusion-inference") {}

  void read(const LogLine& line) override {
    if (!contains(line.text, "_time:")) return;
    std::optional<Nanos>& compile = log().setting.compile;
    if (!compile) compile = as_duration(number_after(line.text, "compile_time:"), 1s);

    const auto duration = as_duration(number_after(line.text, "generation_time:"), 1s);
    if (!duration) return;
    const int rank = rank_in(line.text);
    add_step(rank, {.number = std::ssize(log().ranks[rank]), .duration = duration});
  }
};

}  // namespace

std::unique_ptr<LineFormat> maxdiffusion_inference_format() {
  return std::make_unique<MaxDiffusionInferenceFormat>();
}

}  // namespace laptime::logs
