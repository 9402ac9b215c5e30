// What the detectors find, and do not find, in one run.
#include "laptime/explain/findings.h"

#include "laptime/explain/features/lines.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/program.h"

namespace laptime::test {
namespace {

std::vector<Finding> findings_of(const Job& job) {
  return find_findings(job, Roofline(job, {}));
}

Strings kinds(const Job& job) {
  Strings all;
  for (const Finding& finding : findings_of(job)) all.emplace_back(name_of(finding.kind));
  return all;
}

TEST(Where, IsNotTheLargestPartIfMostOfTheTimeIsElsewhere) {
  Line line{{100us}};
  line.places = {{{40us}, "Layer/Attention"}, {{30us}, "Layer/MLP/Up"}, {{30us}, "Layer/MLP/Down"}};
  EXPECT_EQ(where_of(line).place, "Layer/MLP");
}

TEST(Where, OfAChangeIsWhereTheTimeGrew) {
  Line faster{{100us}};
  faster.places = {{{90us}, "Layer/Attention"}, {{10us}, "Layer/MLP"}};
  Line slower{{130us}};
  slower.places = {{{90us}, "Layer/Attention"}, {{40us}, "Layer/MLP"}};
  EXPECT_EQ(where_of_change(faster, slower).place, "Layer/MLP");
}

TEST(Where, IsWhatEnclosesPlacesThatAreEachTooSmall) {
  Line line{{60us}};
  for (const char* place : {"Model/Block/A", "Model/Block/B", "Model/Head"}) {
    line.places.push_back({{20us}, place});
  }
  EXPECT_EQ(where_of(line).place, "Model/Block");
}

TEST(Findings, AGoodRunHasNone) {
  EXPECT_EQ(kinds(program({mm(8192, 8192, 8192, 1400us)}).job()), Strings{});
}

TEST(Findings, AreRankedByWhatIsAboveTheRoofline) {
  // The first needs 1.11 ms at an H100's peak, and the second 0.14 ms.
  const auto findings =
      findings_of(program({mm(8192, 8192, 8192, 5ms), mm(4096, 4097, 4096, 4500us)}).job());
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(findings[0].summary, "4097 is not a multiple of 8, which rules out the fast kernels");
  EXPECT_EQ(findings[0].advice, "Pad 4097 to 4160, a multiple of 64.");
  EXPECT_EQ(findings[1].kind, CauseKind::kKernel);
  EXPECT_NEAR(to_double(findings[1].time), 3.889e6, 1e3);
}

TEST(Findings, AnOddNumberOfRowsOrATinyKernelIsNoFault) {
  EXPECT_EQ(kinds(program({mm(8191, 8192, 8192, 2500us)}).job()), Strings{});
  EXPECT_EQ(kinds(program({mm(8, 8, 8, 5us)}).job()), Strings{});
}

TEST(Findings, Fp32IsAFaultOnlyOffTheTensorCores) {
  EXPECT_EQ(kinds(program({mm(8192, 8192, 8192, 21ms, "float")}).job()), Strings{"precision"});
  EXPECT_EQ(kinds(program({mm(8192, 8192, 8192, 3ms, "float")}).job()), Strings{});
}

TEST(Findings, EachRecordedFaultIsFoundFirstFromItsOwnRun) {
  const std::vector<std::pair<std::string, std::string>> runs{
      {"llama-eager-attention", "algorithm"}, {"llama-odd-hidden", "shape"},
      {"wide-no-tf32", "precision"},          {"mlp-eager", "launch-bound"},
      {"decoder-empty-cache", "allocator"},   {"softmax-recompile", "compile"}};
  for (const auto& [name, kind] : runs) {
    EXPECT_EQ(kinds(read_job(source_path("tests/data/pairs/" + name + ".json.gz"))).at(0), kind)
        << name;
  }
}

TEST(Findings, AnOutputHeadAndItsLossAreNoAttention) {
  const Job job = read_job(source_path("tests/data/cases/lm-head-as-attention/t.json"));
  EXPECT_EQ(std::ranges::count(kinds(job), "algorithm"), 0);
}

TEST(Findings, SlowFirstLaunchesLoadTheirKernels) {
  const Job job = read_job(source_path("tests/data/cases/lazy-loading-as-launch-bound/t.json"));
  const Finding first = findings_of(job).at(0);
  EXPECT_EQ(first.kind, CauseKind::kCompile);
  EXPECT_EQ(first.summary, "Kernels are loaded inside 10 first launches");
  EXPECT_NEAR(to_double(first.time), 435e6, 1e6);
}

TEST(Findings, ASwitchOrABusyCpuIsNamedFromOneRun) {
  const auto first = [](const std::string& run) {
    return findings_of(read_job(source_path("benchmarks/causes/recorded/finetune/" + run +
                                            ".noshapes.json.zst")))
        .at(0);
  };
  EXPECT_TRUE(has(first("blocking").advice, "CUDA_LAUNCH_BLOCKING=1"));
  EXPECT_EQ(first("busycpu").kind, CauseKind::kContention);
}

TEST(Findings, PageableCopiesStallsAndSyncs) {
  TraceBuilder builder;
  builder.step(0us, 9ms).op("aten::to", 0us, 2ms).call("cudaMemcpyAsync", 1us, 1990us);
  builder.copy("Memcpy HtoD (Pageable -> Device)", 500us, 1490us, 64 << 20);
  const auto findings = findings_of(builder.launch(8ms).kernel("k", 8005us, 995us).job());
  ASSERT_EQ(findings.size(), 3);
  EXPECT_EQ(findings[0].kind, CauseKind::kHostStall);
  EXPECT_EQ(findings[1].summary,
            "64 MiB per step is copied through pageable memory, host to device");
  EXPECT_EQ(findings[2].evidence.at(0).subject, "aten::to");
}

}  // namespace
}  // namespace laptime::test
