// Costs of what tests/record/record_operators.py ran on an H100, with PyTorch 2.11.
#include "laptime/analysis/roofline/roofline.h"
#include "support/checks.h"
#include "support/files.h"

namespace laptime::test {
namespace {

const Job& recorded_operators() {
  static const Job job = read_job(source_path("tests/data/operators/h100.json.gz"));
  return job;
}

/// The FLOPs of each line of `operation` in one of the script's cases.
std::vector<std::optional<double>> flops_in(const std::string& name, const std::string& operation) {
  std::vector<std::optional<double>> flops;
  for (const Line& line : recorded_operators().ledger.lines) {
    if (!line.key.scope.empty() && line.key.scope[0] == name && line.key.operation == operation) {
      flops.push_back(line.cost.flops);
    }
  }
  return flops;
}

using Flops = std::vector<std::optional<double>>;

TEST(RecordedOperators, AttentionHasTheFlopsOfItsMaskInBothPasses) {
  constexpr double kPair = 4.0 * 2 * 8 * 128;  // for two sequences of eight heads
  const std::map<std::string, double> forward{
      {"flash_last_key", kPair * (512 * 4096 - 512 * 256)},
      {"efficient_last_key", kPair * (512 * 4096 - 512 * 256)},
      {"efficient_first_key", kPair * 512 * 256},
      {"cudnn_first_key", kPair * 512 * 256},
      {"cudnn_full", kPair * 512 * 4096},
      {"packed_even", kPair * 4096 * 2048},
      {"packed_window", kPair * (4096 * 512 - 512 * 256)},
      {"flex_full", kPair / 2 * 2048 * 2048},
  };
  for (const auto& [name, flops] : forward) {
    EXPECT_EQ(flops_in(name, "attention"), Flops{flops}) << name;
    EXPECT_EQ(flops_in(name, "attention_backward"), Flops{2.5 * flops}) << name;
  }
  EXPECT_EQ(flops_in("flex_decoding", "attention"), Flops{kPair / 2 * 2048});
}

TEST(RecordedOperators, UnevenSequencesGetNoMoreFlopsThanRan) {
  const double ran = 4.0 * 8 * 128 * (4096 * 4096 + 3072 * 3072 + 1024 * 1024) / 2;
  const double flops = flops_in("packed_uneven", "attention").at(0).value_or(0);
  EXPECT_LT(flops, ran);
  EXPECT_GT(flops, 0.8 * ran);
}

TEST(RecordedOperators, ABlockMaskLeavesTheFlopsUnknown) {
  for (const char* name : {"flex_eager", "flex_masked"}) {
    EXPECT_EQ(flops_in(name, "attention"), Flops(1)) << name;
    EXPECT_EQ(flops_in(name, "attention_backward"), Flops(1)) << name;
  }
}

TEST(RecordedOperators, GroupedAndScaledProductsHaveThoseOfOneGemm) {
  constexpr double kProduct = 2.0 * 4096 * 2048 * 1024;
  EXPECT_EQ(flops_in("grouped", "grouped_mm"), Flops(3, kProduct));
  EXPECT_EQ(flops_in("scaled", "scaled_mm"), Flops{kProduct});
  EXPECT_EQ(flops_in("scaled_grouped", "scaled_grouped_mm"), Flops{kProduct});
  EXPECT_EQ(flops_in("split_k", "mm"), Flops{2.0 * 16 * 64 * 65536});
}

TEST(RecordedOperators, NoneRanAboveThePeak) {
  EXPECT_EQ(codes(Roofline(recorded_operators(), DeviceTable()).warnings()), Strings{});
}

}  // namespace
}  // namespace laptime::test
