// What a user is told of a GPU that the build has no code for.
#include "backends/common/targets.h"

#include <fmt/format.h>

#include "support/commands.h"

namespace laptime::test {
namespace {

TEST(GpuTargets, ATargetIsMatchedWholeAndWithoutItsFeatures) {
  EXPECT_TRUE(bench::is_built_for("gfx90a:xnack- gfx942", "gfx90a"));
  EXPECT_TRUE(bench::is_built_for("gfx90a:xnack- gfx942", "gfx942"));
  EXPECT_FALSE(bench::is_built_for("80 100", "10"));
}

TEST(GpuTargets, TheMessageNamesTheGpuTheBuildAndTheOption) {
  EXPECT_TRUE(has(bench::why_hip_lacks("gfx950", "gfx90a gfx942"),
                  "the GPU is a gfx950, and the hip back end was built for gfx90a gfx942; build "
                  "laptime with -DLAPTIME_HIP_TARGETS=gfx950"));
  EXPECT_TRUE(has(bench::why_cuda_lacks("NVIDIA B200", 10, 0, "90a"),
                  "NVIDIA B200 has compute capability 10.0, and the cuda back end was built for "
                  "90a; build laptime with -DLAPTIME_CUDA_TARGETS=100"));
  EXPECT_TRUE(has(bench::why_cuda_lacks("NVIDIA H100", 9, 0, "100"), "_TARGETS=90a"));
}

TEST(GpuTargets, NoBuildIsAdvisedThatCouldNotWork) {
  EXPECT_TRUE(has(bench::why_cuda_lacks("Tesla T4", 7, 5, "80 90a"), "no build can use it"));
  for (const char* target : {"gfx803", "gfx906", "gfx908", "gfx90c", "gfx1100", "gfx1201"}) {
    EXPECT_TRUE(has(bench::why_hip_lacks(target, "gfx90a"), "no build can use it")) << target;
  }
}

class AmdTopology : public CommandTest {};

TEST_F(AmdTopology, GivesEachGpusArchitecture) {
  int node = 0;
  for (const char* version : {"0", "90010", "90402", "90500", "110000"}) {
    write(fmt::format("nodes/{}/properties", node++),
          fmt::format("simd_count 4\nhive_id 18446744073709551615\ngfx_target_version {}\n",
                      version));
  }
  EXPECT_EQ(bench::amd_targets(path("nodes")), (Strings{"gfx1100", "gfx90a", "gfx942", "gfx950"}));
  EXPECT_EQ(bench::amd_targets(path("absent")), Strings{});
}

}  // namespace
}  // namespace laptime::test
