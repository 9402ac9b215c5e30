// Undamaged PyTorch traces, in each layout and dialect that profilers write.
#include <nlohmann/json.hpp>

#include "laptime/analysis/job/make_job.h"
#include "laptime/readers/json/microseconds.h"
#include "laptime/readers/kineto/reader.h"
#include "support/checks.h"
#include "support/files.h"

namespace laptime::test {
namespace {

TraceBuilder one_step_trace() {
  TraceBuilder builder;
  builder.step(0us, 100us).op("aten::mm", 5us, 10us, inputs({{8, 16}, {16, 32}}));
  return builder.launch(6us).kernel("gemm", 20us, 30'500ns);
}

TEST(Microseconds, AreReadExactly) {
  using json::parse_microseconds;
  EXPECT_EQ(parse_microseconds("1712867402348628.123"), 1712867402348628123ns);
  EXPECT_EQ(parse_microseconds("12"), 12us);
  EXPECT_EQ(parse_microseconds("1234567.5"), 1234567500ns);
  EXPECT_EQ(parse_microseconds("-0.25"), -250ns);
  EXPECT_EQ(parse_microseconds("1.5e+3"), 1500us);
  EXPECT_EQ(parse_microseconds("2E-3"), 2ns);
  EXPECT_EQ(parse_microseconds("2211714326631.3569999999999999"), 2211714326631357ns);
  for (const char* bad :
       {"", "-", "null", "NaN", "1x", "1234567x", "1e", "1e99", "9999999999999999"}) {
    EXPECT_FALSE(parse_microseconds(bad)) << bad;
  }
}

TEST(Kineto, LayoutAndCompressionDoNotMatter) {
  const std::string text = one_step_trace().json();
  const Profile expected = profile_from_text(text);
  const nlohmann::json sorted = nlohmann::json::parse(text);
  const std::size_t half = text.size() / 2;
  for (const std::string& form :
       {sorted.dump(), sorted.dump(8), sorted["traceEvents"].dump(), "\xEF\xBB\xBF\r\n" + text,
        filtered(text, "sed 's/$/\\r/'"), filtered(text, "zstd"),
        filtered(text.substr(0, half), "gzip") + filtered(text.substr(half), "gzip")}) {
    EXPECT_TRUE(profile_from_text(form) == expected) << form;
    EXPECT_TRUE(profile_from_text(form, {.block_size = 150}) == expected) << form;
  }
}

TEST(Kineto, WholeNumbersMayHaveAPoint) {
  const std::string text = one_step_trace().json();
  EXPECT_TRUE(profile_from_text(filtered(text, R"(sed -E 's/([ [][0-9]+)([]},])/\1.0\2/g')")) ==
              profile_from_text(text));
}

TEST(Kineto, TheHeaderMayFollowTheEvents) {
  std::string text = one_step_trace().json();
  text.back() = ',';
  text += R"("deviceProperties": [{"id": 0, "name": "H100"}, {"id": 1, "name": "A100"}],
             "distributedInfo": {"rank": 3, "world_size": 8}, "cupti_version": 26})";
  const RankProfile rank = profile_from_text(text, {.block_size = 40}).ranks[0];
  EXPECT_EQ(rank.rank, 3);
  EXPECT_EQ(rank.devices[0].name, "H100");
  EXPECT_EQ(rank.properties.at("world_size"), "8");
  EXPECT_EQ(rank.properties.at("cupti_version"), "26");
}

TEST(Kineto, EscapesAreDecodedOnBothPaths) {
  TraceBuilder builder;
  for (int i = 0; i < 20; ++i) builder.kernel(R"(a\"}, {\"b\u00b5\ud83d\ude00\\)", i * 10us, 5us);
  const std::string text = builder.json();
  const Trace trace = std::move(read_kineto(*open_memory(text), {.block_size = 500})[0]);
  ASSERT_EQ(trace.work.size(), 20);
  for (const Work& work : trace.work) EXPECT_EQ(trace.text(work.name), "a\"}, {\"bµ😀\\");
  EXPECT_EQ(codes(trace.warnings), Strings{});
}

TEST(Kineto, RocmDevicesNeedNotBeListed) {
  const Trace trace = TraceBuilder()
                          .header(R"("deviceProperties": [{"id": 0, "name": "MI300X"}])")
                          .device(9)
                          .stream(0)
                          .kernel("k", 0us, 5us)
                          .build();
  EXPECT_EQ(trace.devices.at(0).index, 9);
  EXPECT_EQ(trace.devices.at(0).name, "MI300X");
}

TEST(Kineto, ReadsThe2021Dialect) {
  const Job job = make_job("", profile_from_text(R"([
    {"ph":"X","cat":"Operator","name":"ProfilerStep#5","pid":5,"tid":"5","ts":100,"dur":100},
    {"ph":"X","cat":"Operator","name":"decode","pid":5,"tid":"5","ts":105,"dur":50},
    {"ph":"X","cat":"Operator","name":"aten::relu","pid":5,"tid":"5","ts":110,"dur":20,
     "args":{"Input dims":[[4],[]],"Input type":["float","Int"]}},
    {"ph":"X","cat":"Runtime","name":"cudaLaunchKernel","pid":5,"tid":5,"ts":115,"dur":5,
     "args":{"correlation":1}},
    {"ph":"X","cat":"Kernel","name":"k","pid":0,"tid":"stream 7","ts":130,"dur":10,
     "args":{"correlation":1}}])"));
  EXPECT_EQ(job.ledger.step, 100us);
  EXPECT_EQ(line_id(line_of(job, "relu").key), "forward|decode|elementwise|relu|4|fp32");
}

TEST(Kineto, ReadsMtiaCommandsButNotItsWaits) {
  const Job job = make_job("", profile_from_text(R"([
    {"ph":"X","cat":"mtia_ccp_events","name":"event_wait","pid":17,"tid":1,"ts":10,"dur":900},
    {"ph":"X","cat":"mtia_ccp_events","name":"pe_exe","pid":17,"tid":1,"ts":100,"dur":50},
    {"ph":"X","cat":"mtia_ccp_events","name":"dma_request","pid":17,"tid":2,"ts":150,"dur":7,
     "args":{"direction":"DEVICE_TO_HOST","size":1024}}])"));
  EXPECT_EQ(job.profile.ranks[0].devices[0].timeline, (Timeline{57us, 50us, 0us, 7us, 0us}));
  EXPECT_EQ(line_of(job, "memcpy_d2h").key.shapes, Shapes{{1024}});
}

TEST(Kineto, ReadsXpuLaunches) {
  const Job job = make_job("", profile_from_text(R"json([
    {"ph":"X","cat":"cpu_op","name":"aten::mm","pid":5,"tid":5,"ts":100,"dur":20},
    {"ph":"X","cat":"xpu_runtime","name":"urEnqueueKernelLaunch","pid":5,"tid":5,"ts":105,"dur":5,
     "args":{"correlation":8}},
    {"ph":"X","cat":"kernel","name":"k","pid":0,"tid":3,"ts":130,"dur":10,
     "args":{"correlation":8,"sycl queue":3}},
    {"ph":"X","cat":"gpu_memcpy","name":"Memcpy M2D (MEMORY -> DEVICE)","pid":0,"tid":3,"ts":140,
     "dur":4}])json"));
  EXPECT_EQ(time_of(job, "mm"), 10us);
  EXPECT_EQ(time_of(job, "memcpy_h2d"), 4us);
}

TEST(Kineto, WhatIsDrawnOnADeviceIsNotAllWork) {
  const Trace trace =
      one_step_trace()
          .raw(R"({"ph":"X","cat":"gpu_user_annotation","name":"a","pid":0,"ts":1,"dur":9})")
          .raw(R"({"ph":"X","cat":"cuda_sync","name":"Stream Sync","pid":0,"ts":1,"dur":9})")
          .raw(R"({"ph":"X","cat":"novel","name":"n","pid":0,"ts":1,"dur":9})")
          .build();
  EXPECT_EQ(trace.work.size(), 1);
  ASSERT_EQ(codes(trace.warnings), Strings{"unknown-events"});
  EXPECT_TRUE(has(trace.warnings[0].message, "1 event of an unknown kind ('novel')"));
}

TEST(Kineto, AMergedFileGivesItsRanksApart) {
  TraceBuilder builder;
  builder.device(0).kernel("k", 0us, 10us, R"("rank": 0)");
  builder.device(1).kernel("k", 0us, 30us, R"("rank": 5)");
  EXPECT_EQ(builder.job().ledger.step, 20us);
  EXPECT_EQ(builder.job({.rank = 5}).ledger.step, 30us);
  EXPECT_TRUE(
      has(error_of([&] { (void)builder.job({.rank = 1}); }), "has no rank 1, only 0 and 5"));
}

}  // namespace
}  // namespace laptime::test
