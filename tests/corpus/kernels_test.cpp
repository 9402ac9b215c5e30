// The kernels and operators of real servers. These skip where the corpus is absent.
#include "support/checks.h"
#include "support/files.h"

namespace laptime::test {
namespace {

TEST(CorpusKernels, NearlyAllOfAServersTimeHasACategory) {
  REQUIRE_CORPUS();
  for (const char* file : {"kineto/b200-eager.json.gz", "kineto/vllm-decode-graph.json.gz",
                           "rocprof/csv-prefill", "rocprof/csv-decode"}) {
    Nanos busy{};
    Nanos other{};
    const Job job = read_job(corpus_path("public/") + file);
    for (const Line& line : job.ledger.lines) {
      if (line.key.category != Category::kIdle) busy += line.time;
      if (line.key.category == Category::kOther) other += line.time;
    }
    EXPECT_LT(other, busy / 25) << file;
  }
}

TEST(CorpusKernels, VllmsOutputHeadOnRocmHasItsCost) {
  REQUIRE_CORPUS();
  const Job job = read_job(corpus_path("public/kineto/vllm-decode-graph.json.gz"));
  EXPECT_EQ(line_of(job, "vllm::rocm_unquantized_gemm").cost.flops, 2.0 * 32 * 201088 * 2880);
}

}  // namespace
}  // namespace laptime::test
