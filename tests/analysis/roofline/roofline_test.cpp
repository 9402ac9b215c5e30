#include "laptime/analysis/roofline/roofline.h"

#include "support/checks.h"
#include "support/program.h"

namespace laptime::test {
namespace {

const char* const kToy = "devices:\n- {name: Toy, memory_gbps: 100, tflops: {bf16: 4}}";

TEST(Roofline, GivesRatesTheBoundAndMfu) {
  const Job job =
      program({mm(1000, 1000, 1000, 1ms), {"aten::relu", inputs({{20'000'000}}), 1ms}}, "Toy 9")
          .job();
  const Roofline roofline(job, DeviceTable(kToy));
  EXPECT_EQ(achieved_tflops(line_of(job, "mm")), 2);
  EXPECT_EQ(roofline.utilisation(line_of(job, "mm"))->bound, Bound::kCompute);
  EXPECT_EQ(roofline.utilisation(line_of(job, "mm"))->share, 0.5);
  EXPECT_EQ(achieved_gbps(line_of(job, "relu")), 80);
  EXPECT_EQ(roofline.utilisation(line_of(job, "relu"))->bound, Bound::kMemory);
  EXPECT_EQ(roofline.step(job.ledger).mfu, 0.25);
}

TEST(Roofline, AnUnknownDeviceLeavesUtilisationBlank) {
  const Job job = program({mm(1000, 1000, 1000, 1ms)}, "Novel").job();
  const Roofline roofline(job, {});
  EXPECT_FALSE(roofline.utilisation(line_of(job, "mm")));
  EXPECT_EQ(roofline.step(job.ledger).tflops, 2);
  EXPECT_FALSE(roofline.step(job.ledger).mfu);
  EXPECT_EQ(codes(Roofline(job, DeviceTable(kToy)).warnings()), Strings{"unknown-device"});
}

TEST(Roofline, UnmodelledMatrixWorkLeavesMfuUnknown) {
  const Job job = program({mm(1000, 1000, 1000, 1ms), {"", "", 1ms, "nvjet"}}).job();
  EXPECT_EQ(Roofline(job, {}).step(job.ledger).modelled, 0.5);
  EXPECT_FALSE(Roofline(job, {}).step(job.ledger).mfu);
}

TEST(Roofline, ARateAbovePeakIsFlagged) {
  const Job job = program({mm(1000, 1000, 1000, 100us)}, "Toy").job();
  const Roofline roofline(job, DeviceTable(kToy));
  EXPECT_TRUE(roofline.utilisation(line_of(job, "mm"))->above_peak());
  EXPECT_EQ(codes(roofline.warnings()), Strings{"above-peak"});
}

TEST(Devices, MistakesAreNamedByLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "lists no devices"},
      {"devices: [", "not valid YAML or JSON"},
      {"devices:\n- name: a\n  memory_gbps: 3,350", "line 3: memory_gbps is '3,350'"},
      {"devices:\n- name: a\n  bandwidth: 3", "line 3: 'bandwidth' is not one of"},
      {"devices:\n- {name: a, tflops: {bf16: 1, bf16: 2}}", "given twice"},
      {"devices:\n- {name: a, memory_gbps: 3, xcds: 0}", "xcds is '0'"},
      {"devices:\n- {memory_gbps: 3}", "needs a name"},
      {R"({"devices": [{"name": "a", "match": "(", "memory_gbps": 3}]})", "the match of 'a'"},
  };
  for (const auto& test : cases) {
    EXPECT_TRUE(has(error_of([&] { DeviceTable{test.first}; }), test.second));
  }
}

}  // namespace
}  // namespace laptime::test
