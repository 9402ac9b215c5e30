#include "laptime/explain/diff.h"

#include "laptime/analysis/job/make_job.h"
#include "support/checks.h"

namespace laptime::test {
namespace {

Line line(const Signature& signature, Nanos time, const Scope& scope = {}) {
  return {{time, time, 1}, {signature, Phase::kForward, scope}};
}

TEST(Diff, SaysWhenStepsWereFoundInDifferentWays) {
  const TraceBuilder builder = steps_of({100us, 100us});
  const Job a = make_job("a", builder.profile({.skip = 1}));
  const Job b = builder.job();
  EXPECT_EQ(codes(diff(a, b).warnings), Strings{"saved-options"});
}

TEST(Match, FallsBackFromShapeToOperationToCategory) {
  const std::vector a{line({Category::kGemm, "mm", {{1, 8, 8, 8}}, "bf16"}, 1us),
                      line({Category::kGemm, "mm", {{1, 9, 9, 9}}, "bf16"}, 1us, {"old"}),
                      line({Category::kGemm, "bmm", {{2, 8, 8, 8}}, "bf16"}, 1us),
                      line({Category::kNorm, "layer_norm"}, 1us),
                      line({Category::kIdle, "queue"}, 5us)};
  const std::vector b{line({Category::kGemm, "mm", {{1, 8, 8, 8}}, "bf16"}, 11us),
                      line({Category::kGemm, "mm", {{1, 9, 9, 9}}, "fp32"}, 10us, {"new"}),
                      line({Category::kGemm, "bmm", {{4, 8, 8, 8}}, "bf16"}, 9us),
                      line({Category::kNorm, "ck_rmsnorm"}, 8us),
                      line({Category::kIdle, "host-stall"}, 6us)};
  Strings found;
  for (const DiffLine& matched : match_lines(a, b)) {
    found.push_back(std::string(name_of(matched.match)) + " " + matched.key().operation + " " +
                    std::to_string(matched.delta() / 1us));
  }
  EXPECT_EQ(found, (Strings{"exact mm 10", "shape mm 9", "operation bmm 8", "category  7",
                            "only-b host-stall 6", "only-a queue -5"}));
}

TEST(Diff, SaysWhenHostTimeIsSetAgainstDeviceTime) {
  const Job host = TraceBuilder().step(0us, 100us).op("aten::mm", 1us, 50us).job();
  const Job device = steps_of({100us}).job();
  EXPECT_EQ(codes(diff(host, device).warnings), Strings{"host-against-device"});
}

}  // namespace
}  // namespace laptime::test
