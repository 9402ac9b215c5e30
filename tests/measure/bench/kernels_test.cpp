// The CPU's kernels, on inputs that no workload makes.
#include <gtest/gtest.h>

#include <cmath>

#include "laptime/measure/bench/arrays.h"
#include "laptime/measure/bench/backends.h"

namespace laptime::test {
namespace {

constexpr std::size_t kOddVocabulary = 10007;

double fused_logp(const bench::Numbers& logits, std::size_t id) {
  using bench::DType;
  bench::SkippedBackends skipped;
  const auto device = bench::open_device({"cpu"}, skipped);
  const bench::Operands operands{
      {bench::upload(*device, DType::kFp32, {1, std::ssize(logits)}, logits),
       bench::upload(*device, DType::kInt64, {1}, std::array{static_cast<double>(id)})},
      {device->tensor(DType::kFp32, {1})}};
  device->bind("logp-fused", operands).launch();
  return bench::download(*device, operands.outputs[0])[0];
}

TEST(CpuLogp, IsExactWhereverTheGreatestLogitLies) {
  for (const double slope : {0x1p-10, -0x1p-10, 0.125, -0.125, 1000.0}) {
    bench::Numbers logits(kOddVocabulary);
    for (std::size_t i = 0; i < logits.size(); ++i) logits[i] = slope * static_cast<double>(i);
    const std::size_t id = slope > 0 ? logits.size() - 1 : 0;
    EXPECT_NEAR(fused_logp(logits, id), logits[id] - bench::log_sum_exp(logits, 1), 1e-6) << slope;
  }
}

TEST(CpuLogp, OneLogitThatIsNanOrInfiniteSpoilsItsRow) {
  for (const std::size_t place : {std::size_t{1}, kOddVocabulary / 2, kOddVocabulary - 1}) {
    for (const double spoiler : {std::nan(""), HUGE_VAL}) {
      bench::Numbers logits(kOddVocabulary);
      logits[place] = spoiler;
      EXPECT_TRUE(std::isnan(fused_logp(logits, 0))) << spoiler << " at " << place;
    }
    bench::Numbers masked(kOddVocabulary, -HUGE_VAL);
    masked[place] = -5;
    EXPECT_EQ(fused_logp(masked, place), 0);
    EXPECT_EQ(fused_logp(masked, 0), -HUGE_VAL);
  }
}

}  // namespace
}  // namespace laptime::test
